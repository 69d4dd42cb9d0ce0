#include "capture/known_events.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "capture/generic_events.h"
#include "capture/open.h"

/* The state of one known_events_gather(). */
struct event_census {
	struct known_events *known;
	const struct known_query *query;
	struct arena *arena;
	struct text scratch;
};

static void census_free(struct event_census *census)
{
	text_free(&census->scratch);
}

/* Moves the scratch text to the arena. Returns NULL if memory ran out. */
static const char *keep_scratch(struct event_census *census)
{
	const char *text = text_string(&census->scratch);

	census->scratch.size = 0;
	return census->scratch.failed ? NULL : arena_strdup(census->arena, text);
}

static bool wants_kind(const struct event_census *census, enum known_kind kind)
{
	return census->query->kinds & KNOWN_BIT(kind);
}

static bool wants_pmu(const struct event_census *census, const struct pmu *pmu)
{
	return !pmu->is_offline && (!census->query->pmu || pmu_matches(pmu, census->query->pmu));
}

static bool wants_pmu_called(const struct event_census *census, const char *name)
{
	return wants_pmu(census, &(struct pmu){ census->known->root, name });
}

static bool wants_event(const struct event_census *census, const struct known_event *event)
{
	const char *texts[] = { event->name, event->alias, event->topic };

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		if (texts[i] && fnmatch(census->query->pattern ?: "*", texts[i], FNM_CASEFOLD) == 0)
			return wants_kind(census, event->kind);
	return false;
}

static struct error *add(struct event_census *census, struct known_event event)
{
	return wants_event(census, &event) ? vec_push(&census->known->list, event) : NULL;
}

/* Some PMUs cannot leave out the kernel or guests, and others must. */
static bool can_open(const struct event_census *census, uint32_t type, uint64_t config, int32_t cpu)
{
	for (unsigned attempt = 0; attempt < 3 && !census->query->includes_unusable; attempt++) {
		struct perf_event_attr attr = { .type = type,
						.config = config,
						.disabled = true,
						.exclude_kernel = attempt >= 1,
						.exclude_guest = attempt >= 2 };

		if (perf_event_can_open(&attr, 0, cpu))
			return true;
	}
	return census->query->includes_unusable;
}

static bool can_open_on(const struct event_census *census, const struct pmu *core, uint32_t type,
			uint64_t config)
{
	/* An older kernel takes no PMU in the config, but then the CPU chooses one. */
	return wants_pmu(census, core) &&
	       (can_open(census, type, config | (uint64_t)core->type << PERF_PMU_TYPE_SHIFT, -1) ||
		can_open(census, type, config, (int32_t)strtol(core->cpus.text, NULL, 10)));
}

static size_t count_kinds_of_core(const struct pmus *pmus)
{
	size_t count = 0;

	vec_for_each(pmu, &pmus->list)
		count += pmu->is_kind_of_core && !pmu->is_offline;
	return count;
}

/* A bare name means every kind of core, so an event that only some have is listed as PMU/NAME/. */
static struct error *add_for_kinds_of_core(struct event_census *census, struct known_event event,
					   uint32_t type, uint64_t config)
{
	struct known_events *known = census->known;
	size_t first = known->list.count;

	vec_for_each(pmu, &known->pmus.list) {
		if (!pmu->is_kind_of_core || !can_open_on(census, pmu, type, config))
			continue;

		struct known_event bound = event;

		bound.name =
			TRY_ALLOC(arena_printf(census->arena, "%s/%s/", pmu->name, event.name));
		bound.alias = NULL;
		bound.pmu = pmu->name;
		TRY(vec_push(&known->list, bound));
	}
	if (known->list.count - first == count_kinds_of_core(&known->pmus)) {
		known->list.items[first] = event;
		known->list.count = first + 1;
	}
	return NULL;
}

static struct error *add_generic(struct event_census *census, struct known_event event,
				 uint32_t type, uint64_t config)
{
	if (!wants_event(census, &event))
		return NULL;
	if (type != PERF_TYPE_SOFTWARE && count_kinds_of_core(&census->known->pmus) > 1)
		return add_for_kinds_of_core(census, event, type, config);

	event.pmu = type == PERF_TYPE_SOFTWARE ? "software" : "cpu";
	vec_for_each(pmu, &census->known->pmus.list)
		if (type != PERF_TYPE_SOFTWARE && pmu_is_of_cores(pmu) && !pmu->is_offline)
			event.pmu = pmu->name;
	return wants_pmu_called(census, event.pmu) && can_open(census, type, config, -1)
		       ? add(census, event)
		       : NULL;
}

static struct error *add_named_generics(struct event_census *census)
{
	for (const struct generic_event *each = generic_events; each->name; each++) {
		struct known_event event = { KNOWN_HARDWARE, each->name, each->alias,
					     .long_description = each->description };

		if (each->type == PERF_TYPE_SOFTWARE) {
			event.kind = KNOWN_SOFTWARE;
			event.encoding = TRY_ALLOC(
				arena_printf(census->arena, "software/config=0x%x/", each->config));
		}
		TRY(add_generic(census, event, each->type, each->config));
	}
	return NULL;
}

static struct error *add_tools(struct event_census *census)
{
	static const char *const tools[][2] = {
		{ "duration_time", "Nanoseconds that passed; only for stat" },
		{ "user_time", "Nanoseconds in user mode; only for stat" },
		{ "system_time", "Nanoseconds in the kernel; only for stat" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(tools) && wants_pmu_called(census, "tool"); i++)
		TRY(add(census, (struct known_event){ KNOWN_TOOL, tools[i][0], .pmu = "tool",
						      .long_description = tools[i][1] }));
	return NULL;
}

static struct error *add_caches(struct event_census *census)
{
	for (unsigned i = 0; i < CACHE_EVENT_COUNT; i++) {
		if (!generic_cache_event_can_occur(generic_cache_config(i)))
			continue;
		generic_put_cache_name(&census->scratch, generic_cache_config(i));

		struct known_event event = { KNOWN_CACHE, TRY_ALLOC(keep_scratch(census)) };

		TRY(add_generic(census, event, PERF_TYPE_HW_CACHE, generic_cache_config(i)));
	}
	return NULL;
}

/* Yields the name to list the PMU's events under, or NULL if another box stands for it. */
static struct error *choose_name(struct event_census *census, const struct pmu *pmu,
				 bool lists_each_box, const char **name)
{
	bool stands_for_all = !lists_each_box, has_siblings = false;

	*name = NULL;
	vec_for_each(other, &census->known->pmus.list) {
		if (other->type == pmu->type || !pmus_are_boxes_of_one_kind(pmu, other))
			continue;
		has_siblings = true;
		stands_for_all &= wants_pmu(census, other) || other->is_offline;
	}
	stands_for_all &= has_siblings;
	vec_for_each(other, &census->known->pmus.list)
		if (stands_for_all && other->type < pmu->type &&
		    pmus_are_boxes_of_one_kind(pmu, other) && !other->is_offline)
			return NULL;
	if (wants_pmu(census, pmu))
		*name = stands_for_all ? TRY_ALLOC(arena_string(census->arena, pmu->name,
								pmu_family(pmu).size))
				       : pmu->name;
	return NULL;
}

static struct error *add_from_sysfs(struct event_census *census, const struct pmu *pmu,
				    const char *pmu_name, const char *name)
{
	struct known_event event = { KNOWN_IN_SYSFS, .pmu = pmu_name };
	struct kernel_setting definition;
	bool has_parameters = false;

	if (!pmu_event_terms(pmu, slice_of(name), &definition))
		return NULL;
	text_printf(&census->scratch, "%s/%s", pmu_name, name);
	for (struct slice terms = slice_of(definition.text); terms.size;) {
		struct slice term = slice_cut(&terms, ',');

		if (slice_find(term, "=?"))
			text_printf(&census->scratch, ",%.*s", SLICE_ARGS(term));
		has_parameters |= slice_find(term, "=?") != NULL;
	}
	text_put_char(&census->scratch, '/');
	event.name = TRY_ALLOC(keep_scratch(census));
	if (pmu_is_of_cores(pmu) && !has_parameters) {
		event.alias = event.name;
		event.name = TRY_ALLOC(arena_strdup(census->arena, name));
	}

	struct event_measure measure = pmu_event_measure(pmu, slice_of(name));

	event.encoding =
		TRY_ALLOC(arena_printf(census->arena, "%s/%s/", pmu_name, definition.text));
	if (measure.scale > 0 || measure.unit[0])
		event.scale_unit = TRY_ALLOC(arena_printf(census->arena, "%.15g%s",
							  measure.scale > 0 ? measure.scale : 1,
							  measure.unit));
	return add(census, event);
}

static struct error *add_sysfs_events(struct event_census *census, const struct pmu *pmu)
{
	AUTO(directory_free) struct directory files = { 0 };
	const char *pmu_name;

	TRY(choose_name(census, pmu, census->query->includes_each_box, &pmu_name));
	if (pmu_name)
		TRY(pmu_list(pmu, "events", &files));
	vec_for_each(file, &files.entries)
		TRY(add_from_sysfs(census, pmu, pmu_name, file->name));
	return NULL;
}

static struct error *add_from_vendor(struct event_census *census, const struct vendor_pmu *source,
				     const char *pmu_name, const struct libpfm_event *entry)
{
	const struct vendor_events *vendor = &census->known->vendor;
	struct vendor_event found;

	vendor_put_name(&census->scratch, entry);

	struct known_event event = { KNOWN_TO_VENDOR, TRY_ALLOC(keep_scratch(census)),
				     .pmu = pmu_name, .topic = source->table->description,
				     .description = entry->mask_description ?: entry->description };

	if (!wants_event(census, &event) ||
	    pmu_event_terms(&source->pmu, slice_of(event.name), &found.terms))
		return NULL;
	if (census->query->needs_only_names)
		return add(census, event);
	/* Some unit masks are valid only together with others. */
	TRY(error_tolerate(vendor_event_find(vendor, &source->pmu, slice_of(event.name), &found)));
	if (!found.terms.text[0])
		return NULL;
	event.encoding =
		TRY_ALLOC(arena_printf(census->arena, "%s/%s/", pmu_name, found.terms.text));
	if (entry->unit_mask && !strings_agree(entry->description, entry->mask_description))
		event.long_description = TRY_ALLOC(arena_printf(
			census->arena, "%s%s %s", entry->description,
			ends_with(entry->description, ".") ? "" : ":", event.description));
	return add(census, event);
}

static int compare_names(const void *left, const void *right)
{
	const struct known_event *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static struct error *add_vendor_events(struct event_census *census, const struct vendor_pmu *source)
{
	AUTO(vec_free) struct libpfm_events entries = { 0 };
	struct known_events *known = census->known;
	size_t first = known->list.count;
	const char *pmu_name;

	/* A bare name means every box, and a server has thousands of names for each. */
	TRY(choose_name(census, &source->pmu, false, &pmu_name));
	if (pmu_name)
		TRY(libpfm_list(&known->vendor.libpfm, source->table, SIZE_MAX, &entries));
	vec_for_each(entry, &entries.list)
		TRY(add_from_vendor(census, source, pmu_name, entry));
	if (known->list.count > first)
		qsort(known->list.items + first, known->list.count - first,
		      sizeof(struct known_event), compare_names);
	return NULL;
}

static struct error *put_term(struct event_census *census, const struct pmu *pmu, const char *term)
{
	struct term_format format = { 0 };

	TRY(pmu_term_format(pmu, slice_of(term), &format));

	int width = __builtin_popcountll(format.bits);

	text_printf(&census->scratch, "%s%s", census->scratch.size ? "," : "", term);
	if (width > 1)
		text_printf(&census->scratch, width > 8 ? "=0..0x%" PRIx64 : "=0..%" PRIu64,
			    UINT64_MAX >> (64 - width));
	return NULL;
}

static struct error *add_raw_form(struct event_census *census, const struct pmu *pmu)
{
	AUTO(directory_free) struct directory terms = { 0 };
	const char *pmu_name;
	size_t shown = 0;

	TRY(choose_name(census, pmu, census->query->includes_each_box, &pmu_name));
	if (pmu_name)
		TRY(pmu_list(pmu, "format", &terms));
	vec_for_each(term, &terms.entries) {
		TRY(error_tolerate(put_term(census, pmu, term->name)));
		shown = term - terms.entries.items < 3 ? census->scratch.size : shown;
	}
	if (!census->scratch.size)
		return NULL;

	const char *all = TRY_ALLOC(keep_scratch(census));
	struct known_event form = {
		KNOWN_RAW,
		TRY_ALLOC(arena_printf(census->arena, "%s/%.*s%s/modifier", pmu_name, (int)shown,
				       all, all[shown] ? ",..." : "")),
		.pmu = pmu_name,
		.encoding = TRY_ALLOC(arena_printf(census->arena, "%s/%s/modifier", pmu_name, all)),
	};

	return add(census, form);
}

static struct error *add_forms(struct event_census *census)
{
	static const struct known_event forms[] = {
		{ KNOWN_BREAKPOINT, "mem:<addr>[/len][:access]", .pmu = "breakpoint" },
		{ KNOWN_PROBE, "uprobe:<file>:<function|offset|source:line>", .pmu = "uprobe" },
		{ KNOWN_PROBE, "uretprobe:<file>:<function>", .pmu = "uprobe" },
		{ KNOWN_PROBE, "sdt:<file>:[provider:]<marker>", .pmu = "uprobe" },
		{ KNOWN_PROBE, "kprobe:<function|source:line>", .pmu = "kprobe" },
		{ KNOWN_PROBE, "kretprobe:<function>", .pmu = "kprobe" },
	};
	struct pmu found;

	if (!census->query->pmu)
		TRY(add(census, (struct known_event){ KNOWN_RAW, "rNNN" }));
	vec_for_each(pmu, &census->known->pmus.list)
		if (wants_kind(census, KNOWN_RAW) && !ends_with(pmu->name, "probe"))
			TRY(add_raw_form(census, pmu));
	for (const struct known_event *form = forms; form < forms + ARRAY_SIZE(forms); form++)
		if (pmu_find(census->known->root, form->pmu, &found) && wants_pmu(census, &found))
			TRY(add(census, *form));
	return NULL;
}

static struct error *add_tracepoints(struct event_census *census)
{
	AUTO(tracefs_close) struct tracefs tracefs = { 0 };
	AUTO(vec_free) struct tracefs_events found = { 0 };

	TRY(tracefs_open(census->known->root, &tracefs));
	TRY(tracefs_find(&tracefs, "*", "*", census->arena, &found));
	vec_for_each(each, &found.list) {
		struct known_event event = {
			KNOWN_TRACEPOINT,
			TRY_ALLOC(arena_printf(census->arena, "%s:%s", each->system, each->name)),
			.pmu = "tracepoint",
		};

		if (!wants_event(census, &event))
			continue;
		event.encoding = TRY_ALLOC(
			arena_printf(census->arena, "tracepoint/config=0x%" PRIx64 "/", each->id));
		/* A module's tracepoint may be gone by now. */
		if (census->query->includes_fields)
			TRY(error_tolerate(tracefs_put_fields(&tracefs, each, &census->scratch)));
		if (census->scratch.size)
			event.long_description = TRY_ALLOC(keep_scratch(census));
		TRY(add(census, event));
	}
	return NULL;
}

struct error *known_events_gather(struct known_events *known, const struct known_query *query)
{
	AUTO(census_free) struct event_census census = { known, query, &known->arena };

	if (!known->pmus.list.count)
		TRY(pmu_find_all(known->root, &known->arena, &known->pmus));
	TRY(add_named_generics(&census));
	TRY(add_tools(&census));
	TRY(add_caches(&census));
	vec_for_each(pmu, &known->pmus.list)
		if (wants_kind(&census, KNOWN_IN_SYSFS))
			TRY(add_sysfs_events(&census, pmu));
	if (wants_kind(&census, KNOWN_TO_VENDOR)) {
		TRY(vendor_events_load(&known->vendor, &known->pmus));
		vec_for_each(source, &known->vendor.pmus)
			if (query->includes_unusable || !known->vendor.lacks_counters ||
			    !pmu_is_of_cores(&source->pmu))
				TRY(add_vendor_events(&census, source));
	}
	TRY(add_forms(&census));
	if (!wants_kind(&census, KNOWN_TRACEPOINT) || !wants_pmu_called(&census, "tracepoint"))
		return NULL;

	struct error *error = add_tracepoints(&census);

	if (error && !error_shortage(error))
		notify(known->notifier, NOTICE_WARNING, "%s", error->message);
	return error_tolerate(error);
}

void known_events_free(struct known_events *known)
{
	vec_free(&known->list);
	vec_free(&known->pmus);
	vendor_events_free(&known->vendor);
	arena_free(&known->arena);
}
