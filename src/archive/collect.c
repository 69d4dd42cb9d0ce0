#include "archive/collect.h"

#include "archive/writer.h"
#include "output/script/script.h"
#include "output/why/findings.h"
#include "profile/code/annotation.h"
#include "profile/code/function_code.h"
#include "profile/table/field_keys.h"
#include "profile/table/memory_keys.h"
#include "recording/traits.h"

/* One reading of the recording, which is closed when zeroed. */
struct archive_pass {
	struct reader *reader;
	struct session *session;
};

static struct error *pass_open(struct archive_pass *pass, const struct archive_options *archive,
			       struct session_options options)
{
	struct reader_options reading = { options.notifier, options.search.may_map };

	TRY(archive->copy
		    ? reader_open_fd(archive->copy->fd, archive->recording, &reading, &pass->reader)
		    : reader_open(archive->recording, &reading, &pass->reader));
	return session_create(reader_source(pass->reader), &options, &pass->session);
}

static void pass_close(struct archive_pass *pass)
{
	session_destroy(pass->session);
	if (pass->reader)
		reader_close(pass->reader);
}

/* Asks what `resolve` would. A listing calls object_lines_of(), which the writer does not see. */
static struct error *ask_about(const struct function *function, uint64_t position)
{
	AUTO(vec_free) struct source_lines lines = { 0 };
	struct place place = function_place(function, position);
	struct symbol symbol;
	struct segment segment;

	TRY(object_symbol_at(function->object, place, &symbol));
	TRY(object_segment_at(function->object, place.offset, &segment));
	if (segment.size)
		TRY(object_segment_of(function->object, offset_to_link(&segment, place.offset),
				      &segment));
	return object_lines_at(function->object, place, &lines);
}

/* With no code, or no disassembler, an instruction may begin at any byte. */
static struct error *ask_about_every_byte(const struct function *function)
{
	enum {
		MOST_BYTES = 1 << 16
	};

	for (uint64_t position = 0; position < MIN(function->symbol.size, MOST_BYTES); position++)
		TRY(ask_about(function, position));
	return NULL;
}

static struct error *ask_as_annotate(struct annotator *annotator, const struct function *function)
{
	AUTO(annotation_freep) struct annotation *annotation = NULL;
	struct error *error = annotate(annotator, function, &annotation);

	if (error) {
		bool has_code = error->code == ERROR_UNSUPPORTED;

		TRY(error_tolerate(error));
		return has_code ? ask_about_every_byte(function) : NULL;
	}
	vec_for_each(each, &annotation->instructions)
		TRY(ask_about(function,
			      each->instruction.address -
				      annotation->instructions.items[0].instruction.address));
	return NULL;
}

static struct error *ask_as_why_and_annotate(const struct archive_options *archive,
					     struct session_options options,
					     struct archive_writer *writer)
{
	struct annotation_options listing = {
		.lines = true,
		.source = archive->with_source,
		.patched = true,
		.inlines = true,
		.types = TYPES_ALL,
	};
	AUTO(pass_close) struct archive_pass pass = { 0 };
	AUTO(profile_destroyp) struct profile *profile = NULL;
	AUTO(why_findings_free) struct why_findings findings = { 0 };
	AUTO(annotator_destroyp) struct annotator *annotator = NULL;

	options.resolve =
		(struct resolve_options){ .stacks = true, .broken_chains = BROKEN_CHAINS_TRIMMED };
	options.search.name_packages = true;
	TRY(pass_open(&pass, archive, options));
	TRY(profile_collect(pass.session, &(struct profile_options){ 0 }, &profile));
	TRY(why_findings_gather(profile, NULL, &findings));
	TRY(archive_writer_add_verdicts(writer, session_catalog(pass.session)));
	session_warn(pass.session);

	/* Under a filter, any load of a build may stand for the build, so each load is listed. */
	builds_free(&profile->builds);
	TRY(annotator_create(profile, &listing, &annotator));

	const struct function_samples *sampled = annotator_functions(annotator);

	for (size_t i = 0; i < sampled->functions.count; i++) {
		TRY(ask_as_annotate(annotator, sampled->functions.items[i]->function));
		notify_progress(options.notifier, "collecting code", i + 1,
				sampled->functions.count);
	}
	return archive_writer_add_names(writer, session_catalog(pass.session));
}

static struct error *discard(struct sink *sink UNUSED, const void *data UNUSED, size_t size UNUSED)
{
	return NULL;
}

static struct error *can_disassemble(enum arch arch, const struct notifier *notifier, bool *can)
{
	AUTO(disassembler_destroyp) struct disassembler *disassembler = NULL;
	struct error *error = disassembler_create(&(struct disasm_options){ arch }, &disassembler);

	*can = !error;
	if (error && error->code == ERROR_UNSUPPORTED)
		notify(notifier, NOTICE_WARNING,
		       "the archive will not name the targets of calls: %s", error->message);
	return error ? error_tolerate(error) : NULL;
}

/* `script` with all its fields asks for everything that report, export and diff do. */
static struct error *ask_as_script(const struct archive_options *archive,
				   struct session_options options, struct archive_writer *writer)
{
	const struct notifier *notifier = options.notifier;
	/* The first pass has warned. */
	struct progress_relay relay = progress_relay_to(notifier, "collecting lines");
	struct script_options script = { .fields.hides_stacks = true };
	AUTO(pass_close) struct archive_pass pass = { 0 };
	bool with_code;

	options.notifier = &relay.notifier;
	options.resolve = (struct resolve_options){
		.stacks = true,
		.inlines = true,
		.lines = true,
		.branches = true,
		.data_address = true,
	};
	TRY(pass_open(&pass, archive, options));
	TRY(can_disassemble(session_info(pass.session)->arch, notifier, &with_code));
	TRY(script_fields_parse(&script.fields, with_code ? "trace,disasm" : "trace"));
	TRY(script_print(pass.session, &script, &(struct sink){ discard }));
	return archive_writer_add_verdicts(writer, session_catalog(pass.session));
}

struct field_asker {
	struct consumer consumer;
	struct archive_pass pass;
	struct tracepoint_formats formats;
	struct text symbol;
};

static void field_asker_free(struct field_asker *asker)
{
	text_free(&asker->symbol);
	tracepoint_formats_free(&asker->formats);
	pass_close(&asker->pass);
}

static struct error *ask_about_fields(struct consumer *consumer, const struct worker *worker UNUSED,
				      const struct resolved_sample *sample)
{
	struct field_asker *asker = container_of(consumer, struct field_asker, consumer);
	const struct tracepoint_format *format =
		tracepoint_format_of(&asker->formats, sample->event);

	asker->symbol.size = 0;
	for (size_t i = 0; format && i < format->field_count; i++)
		TRY(field_put_symbol(asker->pass.session, sample, &format->fields[i],
				     resolved_payload(sample), &asker->symbol));
	return memory_keys_ask(asker->pass.session, sample);
}

/* Sort keys name a sample's data, and any address in a payload, such as a lock's. */
static struct error *ask_as_field_keys(const struct archive_options *archive,
				       struct session_options options)
{
	struct progress_relay relay =
		progress_relay_to(options.notifier, "collecting data symbols");
	AUTO(field_asker_free) struct field_asker asker = { { ask_about_fields } };

	options.notifier = &relay.notifier;
	options.resolve = (struct resolve_options){ .ignores_code = true };
	TRY(pass_open(&asker.pass, archive, options));
	TRY(tracepoint_formats_parse(session_info(asker.pass.session), &asker.formats));
	if (!asker.formats.list.count &&
	    !recording_traits_of(session_info(asker.pass.session)).has_data_addresses)
		return NULL;
	return session_run(asker.pass.session, &asker.consumer);
}

struct error *archive_collect_answers(const struct archive_options *archive, struct text *member)
{
	AUTO(archive_writer_destroyp) struct archive_writer *writer = NULL;
	AUTO(store_destroyp) struct store *store = NULL;
	struct session_options options = archive->session;

	TRY(archive_writer_create(&writer));
	TRY(store_create(NULL, NULL, &store));
	options.search.store = store;
	options.search.interposer = archive_writer_interposer(writer);
	options.jobs = 1;
	TRY(ask_as_why_and_annotate(archive, options, writer));
	TRY(ask_as_script(archive, options, writer));
	TRY(ask_as_field_keys(archive, options));
	return archive_writer_encode(writer, member);
}
