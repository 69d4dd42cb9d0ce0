#include "api/settings.h"

#define KNOWN_FLAGS ((uint32_t)(PSYM_LINES | PSYM_MANGLED | PSYM_DEBUGINFOD | PSYM_MAP_FILES))

/* The options will never grow this large, so a larger `size` was left uninitialised. */
#define LARGEST_OPTIONS (4 * KIB)

/* Padding at the end would reach a later library as a member that is not zero. */
_Static_assert(sizeof(struct psym_options) ==
		       offsetof(struct psym_options, hide) + sizeof(const char *),
	       "the options must end with their last member");

static struct error *copy_options(struct psym_options *ours, const struct psym_options *theirs)
{
	size_t size = theirs->size;
	bool asks_for_more = false;

	if (size < sizeof(size) || size > LARGEST_OPTIONS || size % sizeof(void *))
		return error_new(ERROR_USAGE,
				 "psym_options: the size is %zu; start from psym_default_options()",
				 size);
	memcpy(ours, theirs, MIN(size, sizeof(*ours)));
	for (size_t i = sizeof(*ours); i < size; i++)
		asks_for_more |= ((const char *)theirs)[i] != 0;
	if (asks_for_more || (ours->flags & ~KNOWN_FLAGS))
		return error_new(ERROR_UNSUPPORTED,
				 "psym_options: one is set that libperfsym %s does not have",
				 psym_version());
	return NULL;
}

static void pass_warning(const struct notifier *notifier, enum notice level, const char *message)
{
	const struct api_settings *settings = container_of(notifier, struct api_settings, notifier);

	if (level == NOTICE_WARNING && settings->given.warn)
		settings->given.warn(settings->given.warn_context, message);
}

static void ignore_progress(const struct notifier *notifier UNUSED, const char *activity UNUSED,
			    uint64_t done UNUSED, uint64_t total UNUSED)
{
}

static struct error *copy_strings(struct api_settings *settings)
{
	const struct psym_options *given = &settings->given;
	struct search_options *search = &settings->session.search;
	struct filter_options *filter = &settings->session.filter;
	const struct {
		const char **to, *from;
	} strings[] = {
		{ &search->root, given->root },
		{ &search->symfs, given->symfs },
		{ &search->buildid_dir, given->buildid_dir },
		{ &search->host.vmlinux, given->vmlinux },
		{ &search->host.kallsyms, given->kallsyms },
		{ &search->host.kcore, given->kcore },
		{ &search->module_dir, given->module_dir },
		{ &search->guestmount, given->guestmount },
		{ &search->guest.vmlinux, given->guestvmlinux },
		{ &search->guest.kallsyms, given->guestkallsyms },
		{ &search->guest.modules, given->guestmodules },
		{ &settings->session.selection.event, given->event },
		{ &settings->session.selection.pair, given->span },
		{ &settings->session.selection.weight, given->weight_by },
		{ &settings->labels, given->labels },
		{ &filter->fields, given->filter },
		{ &filter->comms, given->comms },
		{ &filter->pids, given->pids },
		{ &filter->tids, given->tids },
		{ &filter->cpus, given->cpus },
		{ &filter->objects, given->dsos },
		{ &filter->symbols, given->symbols },
		{ &filter->times, given->time },
		{ &filter->focus, given->focus },
		{ &filter->ignore, given->ignore },
		{ &filter->hide, given->hide },
		{ &search->debuginfod,
		  given->flags & PSYM_DEBUGINFOD ? secure_getenv("DEBUGINFOD_URLS") : NULL },
	};

	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		if (strings[i].from)
			*strings[i].to =
				TRY_ALLOC(arena_strdup(&settings->strings, strings[i].from));
	return NULL;
}

struct error *settings_init(struct api_settings *settings, const struct psym_options *options)
{
	*settings = (struct api_settings){ .notifier = { pass_warning, ignore_progress } };
	if (options)
		TRY(copy_options(&settings->given, options));

	uint32_t flags = settings->given.flags;

	settings->session = (struct session_options){
		.search.may_map = flags & PSYM_MAP_FILES,
		.resolve = { .stacks = true,
			     .broken_chains = BROKEN_CHAINS_MARKED,
			     .inlines = flags & PSYM_LINES,
			     .lines = flags & PSYM_LINES,
			     .no_demangle = flags & PSYM_MANGLED },
		.selection = { .is_exclusive = true, .usual_spans = SPAN_BIT(SPAN_OFF_CPU) },
		.notifier = &settings->notifier,
		.jobs = MIN(settings->given.threads, UINT32_MAX - 1) + 1,
	};
	return copy_strings(settings);
}

void settings_free(struct api_settings *settings)
{
	arena_free(&settings->strings);
}
