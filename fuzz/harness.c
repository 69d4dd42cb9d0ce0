#include "fuzz/harness.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "output/annotation.h"
#include "output/script/script.h"
#include "output/table/report.h"
#include "output/why/why.h"

/* More output, or a longer listing, costs time and reaches no new code. */
#define MOST_OUTPUT MIB
#define LARGEST_LISTING KIB

#define MUTATED_SIZE 8

/* Most mutations stay in place, because moving bytes spoils every offset in a binary file. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
	if (size < MUTATED_SIZE || rand_r(&seed) % 4 == 0)
		return LLVMFuzzerMutate(data, size, room);
	do {
		size_t start = (size_t)rand_r(&seed) % (size - MUTATED_SIZE + 1);

		LLVMFuzzerMutate(data + start, MUTATED_SIZE, MUTATED_SIZE);
	} while (rand_r(&seed) % 4);
	return size;
}

static void require(bool condition, const char *finding)
{
	if (!condition) {
		fprintf(stderr, "finding: %s\n", finding);
		abort();
	}
}

static void check_notice(const struct notifier *notifier UNUSED, enum notice level UNUSED,
			 const char *message)
{
	require(string_is_safe(message), "a notice is not printable");
}

static void ignore_progress(const struct notifier *notifier UNUSED, const char *activity UNUSED,
			    uint64_t done UNUSED, uint64_t total UNUSED)
{
}

static const struct notifier notice_checker = { check_notice, ignore_progress };

/* Inputs are copied, not mapped, because ASan catches a read past the end only of a copy. */
const struct reader_options fuzz_reader_options = { .notifier = &notice_checker, .may_map = false };

static struct error *check_text(struct sink *sink, const void *data, size_t size)
{
	struct text_checker *checker = container_of(sink, struct text_checker, sink);

	require(!memchr(data, '\033', size) && !memchr(data, '\r', size) &&
			!memchr(data, '\0', size),
		"the output has a control character");
	checker->size += size;
	return checker->size < MOST_OUTPUT ? NULL : error_new(ERROR_STOPPED, "enough output");
}

struct text_checker text_checker(void)
{
	return (struct text_checker){ { check_text } };
}

void accept_error(struct error *error)
{
	if (error) {
		require(error->code != ERROR_NO_MEMORY, "a small input exhausted the memory");
		require(string_is_safe(error->message), "an error is not printable");
	}
	error_free(error);
}

/* This avoids O_TRUNC, which makes some file systems write the file to disk at once. */
void replace_file(const char *path, struct bytes contents)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	require(fd >= 0 && write(fd, contents.data, contents.size) == (ssize_t)contents.size &&
			ftruncate(fd, (off_t)contents.size) == 0 && close(fd) == 0,
		"the input cannot be written; use scripts/fuzz");
}

struct session_options options_under(const char *root)
{
	return (struct session_options){
		.search.root = root,
		.notifier = &notice_checker,
		.jobs = 1,
	};
}

/*
 * Only x86 code is disassembled. Other code needs LLVM, which is not under test and takes longer to
 * load than a whole run.
 */
static bool has_own_disassembler(const struct recording_info *info)
{
	return info->arch == ARCH_X86_64 || info->arch == ARCH_I386;
}

struct error *print_script(struct record_source *source, struct session_options options)
{
	const struct recording_info *info = source->info;
	struct script_options script = { .shown_records = UINT32_MAX };
	struct text_checker out = text_checker();
	AUTO(session_destroyp) struct session *session = NULL;

	for (size_t i = 0; i < SCRIPT_CLASS_COUNT; i++)
		script.fields.by_class[i].added =
			has_own_disassembler(info) ? ~0U : ~0U ^ SCRIPT_CODE_FIELDS;
	options.resolve = script_needs(&script, info, selection_spans(&options.selection));
	TRY(session_create(source, &options, &session));
	TRY(script_print(session, &script, &out.sink));
	session_warn(session);
	return NULL;
}

struct error *print_report(struct record_source *source, struct session_options options,
			   const struct table_plan_request *request)
{
	struct text_checker out = text_checker();
	AUTO(table_plan_free) struct table_plan plan = { 0 };
	AUTO(session_destroyp) struct session *session = NULL;
	AUTO(profile_destroyp) struct profile *profile = NULL;
	AUTO(histogram_destroyp) struct histogram *histogram = NULL;

	TRY(table_plan_init(&plan, request, recording_traits_of(source->info), source->info));
	table_plan_for_text(&plan);
	options.resolve = plan.resolve;
	TRY(session_create(source, &options, &session));
	TRY(table_plan_collect(&plan, session, &profile));
	TRY(histogram_build(profile, &plan.histogram, &histogram));
	return report_print(
		histogram,
		&(struct report_options){ .columns.keys = plan.columns, .graph = plan.graph },
		&out.sink);
}

static struct error *list_function(const struct profile *profile, struct annotator *annotator,
				   const struct function *function)
{
	const struct event *event = profile->rows.items[0].context->event;
	struct annotation_style style = {
		.events = &event,
		.event_count = 1,
		.profile = profile,
		.line_summary = true,
		.source_rows = true,
		.raw_bytes = true,
	};
	struct text_checker out = text_checker();
	AUTO(annotation_freep) struct annotation *annotation = NULL;
	AUTO(text_free) struct text text = { 0 };

	TRY(annotate(annotator, function, &annotation));
	TRY(annotation_put_text(&text, annotation, &style));
	return text_flush(&text, &out.sink);
}

static struct error *list_functions(const struct profile *profile)
{
	struct annotation_options options = {
		.lines = true, .source = true, .inlines = true, .patched = true, .types = TYPES_ALL
	};
	AUTO(annotator_destroyp) struct annotator *annotator = NULL;

	TRY(annotator_create(profile, &options, &annotator));
	vec_for_each(sampled, &annotator_functions(annotator)->functions)
		if ((*sampled)->function->symbol.size <= LARGEST_LISTING)
			accept_error(list_function(profile, annotator, (*sampled)->function));
	return NULL;
}

/* Asks all that an object can say about the last byte of a symbol. */
static struct error *probe_symbol(void *context, const struct symbol *symbol)
{
	struct object *object = context;
	struct place place = { FILE_OFFSET(symbol->offset.value + symbol->size - 1),
			       symbol->version };
	AUTO(vec_free) struct source_lines lines = { 0 };
	struct function_accesses accesses;
	const struct unwind_rule *rule;
	struct symbol found;

	TRY(object_symbol_at(object, place, &found));
	TRY(object_data_symbol_at(object, place, &found));
	TRY(object_lines_at(object, place, &lines));
	if (symbol->size <= LARGEST_LISTING)
		TRY(object_accesses_in(object, symbol, &accesses));
	return object_unwind_rule_at(object, place, &rule);
}

struct error *explain_and_annotate(struct record_source *source, struct session_options options)
{
	struct text_checker out = text_checker();
	AUTO(session_destroyp) struct session *session = NULL;
	AUTO(profile_destroyp) struct profile *profile = NULL;
	AUTO(why_findings_free) struct why_findings findings = { 0 };

	options.resolve = (struct resolve_options){ .stacks = true, .inlines = true };
	TRY(session_create(source, &options, &session));
	TRY(profile_collect(session, &(struct profile_options){ 0 }, &profile));
	TRY(why_findings_gather(profile, NULL, &findings));
	TRY(why_print_text(&findings, (struct why_style){ 0 }, &out.sink));
	vec_for_each(finding, &findings.objects)
		if (finding->object)
			TRY(object_each_symbol(finding->object, probe_symbol, finding->object));
	return has_own_disassembler(session_info(session)) ? list_functions(profile) : NULL;
}
