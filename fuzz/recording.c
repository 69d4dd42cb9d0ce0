/* The input is a perf.data, whose programs and kernel may be those under ./root. */
#include "fuzz/harness.h"
#include "output/dump/dump.h"
#include "output/dump/header.h"
#include "output/export/export.h"
#include "stat/replay.h"

static struct error *dump(struct bytes input)
{
	struct text_checker out = text_checker();
	AUTO(reader_closep) struct reader *reader = NULL;
	AUTO(text_free) struct text header = { 0 };

	TRY(reader_open_bytes(input, "input", &fuzz_reader_options, &reader));
	header_print(&header, reader_source(reader)->info, true);
	TRY(text_flush(&header, &out.sink));
	return dump_records(reader, &out.sink);
}

/* The CPU count chooses the form and the places. */
static struct error *replay_counts(struct bytes input)
{
	struct text_checker out = text_checker();
	AUTO(reader_closep) struct reader *reader = NULL;

	TRY(reader_open_bytes(input, "input", &fuzz_reader_options, &reader));

	uint32_t choice = reader_source(reader)->info->cpu_count;
	struct stat_view_options options = { .layout.places = choice / 3 % (PLACE_CORE + 1),
					     .form = choice % 3,
					     .separator = "," };

	return stat_replay(reader, options, &out.sink);
}

static struct error *discard(struct sink *sink UNUSED, const void *data UNUSED, size_t size UNUSED)
{
	return NULL;
}

/* Exports in one format, chosen by the CPU count so that mutations reach every format. */
struct repeating_source {
	struct profile_source profiles;
	const struct profile *profile;
	size_t count;
};

static struct error *visit_repeatedly(struct profile_source *profiles,
				      struct profile_visitor *visitor)
{
	struct repeating_source *repeating =
		container_of(profiles, struct repeating_source, profiles);

	for (size_t i = 0; i < repeating->count; i++)
		TRY(visitor->visit(visitor, i, repeating->profile));
	return NULL;
}

static struct error *export(struct record_source *source, struct session_options options)
{
	static const struct export_format *const formats[] = {
		&folded_format,
		&pprof_format,
		&speedscope_format,
		&firefox_format,
	};
	const struct export_format *format = formats[source->info->cpu_count % ARRAY_SIZE(formats)];
	struct text_checker text = text_checker();
	struct sink binary = { discard };
	AUTO(session_destroyp) struct session *session = NULL;
	AUTO(profile_destroyp) struct profile *profile = NULL;
	struct repeating_source repeating = { { visit_repeatedly } };
	AUTO(merged_profile_free) struct merged_profile merged = { .source = &repeating.profiles };

	options.resolve = (struct resolve_options){ .stacks = true,
						    .broken_chains = BROKEN_CHAINS_TRIMMED,
						    .lines = true,
						    .inlines = true };
	TRY(session_create(source, &options, &session));
	TRY(profile_collect(session, &format->counting, &profile));
	/* Half of the inputs are merged with themselves, which copies their rows. */
	merged.recording_count = repeating.count =
		1 + source->info->cpu_count / ARRAY_SIZE(formats) % 2;
	repeating.profile = profile;
	for (size_t i = 0; i < merged.recording_count; i++)
		TRY(merged_profile_add(&merged, profile));
	return format->write(&(struct export_request){ &merged },
			     format->is_gzipped ? &binary : &text.sink);
}

/* Derives one kind of span, which the CPU count chooses too. */
static struct error *print_spans(struct record_source *source, struct session_options options)
{
	enum span_kind kind = SPAN_OFF_CPU + source->info->cpu_count % (SPAN_PAIR - SPAN_OFF_CPU);

	options.selection.event = span_kind_name(kind);
	return print_script(source, options);
}

/* The CPU count chooses the kind of call graph too. */
static struct error *print_graphs(struct record_source *source, struct session_options options)
{
	struct table_plan_request request = { .graph.mode = source->info->cpu_count % GRAPH_NONE,
					      .children = true };

	return print_report(source, options, &request);
}

static struct error *show(struct bytes input, typeof(&print_script) view)
{
	AUTO(reader_closep) struct reader *reader = NULL;

	TRY(reader_open_bytes(input, "input", &fuzz_reader_options, &reader));
	return view(reader_source(reader), options_under("root"));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct bytes input = { data, size };

	accept_error(dump(input));
	accept_error(replay_counts(input));
	accept_error(show(input, print_script));
	accept_error(show(input, explain_and_annotate));
	accept_error(show(input, print_spans));
	accept_error(show(input, print_graphs));
	accept_error(show(input, export));
	return 0;
}
