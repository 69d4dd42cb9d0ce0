/*
 * Writes the Firefox Profiler's "processed" format, whose tables are objects of parallel arrays.
 * Label N is string N, function N and frame N, and node N + 1 is stack N.
 */
#include <stdio.h>

#include "base/clock.h"
#include "output/export/firefox_markers.h"

enum {
	PROCESSED_VERSION = 60, /* the first version in which threads share their tables */
	GECKO_VERSION = 33,
};

/* A column that has the same JSON value in every row. A list of them ends with a NULL name. */
struct constant_column {
	const char *name, *value;
};

enum firefox_column {
	FIREFOX_STACKS,
	FIREFOX_TIMES,
	FIREFOX_WEIGHTS,
	FIREFOX_COLUMN_COUNT,
};

/* What tells a track apart from the others that have its pid or tid. */
struct track_ids {
	size_t pid_suffix, tid_suffix;
	bool is_first_of_thread;
};

struct firefox_writer {
	struct timeline_columns columns;
	struct json json;
	struct text text;
	struct timeline timeline;
	struct stack_tree tree;
	struct stack_labels objects; /* the resources; their strings follow the functions' */
	struct markers markers;
	VEC(uint64_t) starts;	   /* the time of each recording's first sample */
	VEC(struct track_ids) ids; /* in the order of the timeline's tracks */
};

static void writer_free(struct firefox_writer *writer)
{
	text_free(&writer->text);
	stack_tree_free(&writer->tree);
	timeline_free(&writer->timeline);
	labels_free(&writer->objects);
	markers_free(&writer->markers);
	vec_free(&writer->starts);
	vec_free(&writer->ids);
}

/* Opens a table and writes its constant columns. The caller adds the rest, and closes it. */
static void begin_table(struct json *json, const char *name, size_t length,
			const struct constant_column *columns)
{
	json_begin_object(json, name);
	json_unsigned(json, "length", length);
	for (; columns && columns->name; columns++) {
		json_begin_array(json, columns->name);
		for (size_t i = 0; i < length; i++) {
			text_puts(json->text, i ? "," : "");
			text_puts(json->text, columns->value);
		}
		json_end_array(json);
	}
}

static void put_empty_table(struct json *json, const char *name, const char *const *columns)
{
	begin_table(json, name, 0, NULL);
	for (; *columns; columns++) {
		json_begin_array(json, *columns);
		json_end_array(json);
	}
	json_end_object(json);
}

static void put_sequence(struct json *json, const char *name, size_t first, size_t length)
{
	json_begin_array(json, name);
	for (size_t i = 0; i < length; i++)
		json_unsigned(json, NULL, first + i);
	json_end_array(json);
}

static void put_categories(struct json *json)
{
	/* The viewer needs a default category, and takes the grey one for it. */
	static const char *const colors[] = {
		[LABEL_USER] = "yellow",
		[LABEL_KERNEL] = "orange",
		[LABEL_MODULE] = "brown",
		[LABEL_JIT] = "green",
		[LABEL_GUEST] = "purple",
		[LABEL_INLINED] = "lightblue",
		[LABEL_UNKNOWN] = "grey",
		[LABEL_SLEEPING] = "blue",
		[LABEL_UNINTERRUPTIBLE] = "magenta",
		[LABEL_RUNNABLE] = "red",
		[LABEL_OTHER_WAIT] = "darkgray",
	};

	json_begin_array(json, "categories");
	for (enum label_kind kind = 0; kind < ARRAY_SIZE(colors); kind++) {
		json_begin_object(json, NULL);
		json_string(json, "name", label_kind_name(kind));
		json_string(json, "color", colors[kind]);
		json_begin_array(json, "subcategories");
		json_string(json, NULL, "Other");
		json_end_array(json);
		json_end_object(json);
	}
	json_end_array(json);
}

static double mean_period(const struct merged_event *event)
{
	return (double)event->total.period / (double)event->total.samples;
}

static double interval_in_ms(const struct merged_event *event)
{
	const struct perf_event_attr *attr = &event->first.attr;

	if (event_is_of_spans(&event->first))
		return 1;
	if (event_is_clock(&event->first) && event->total.period)
		return mean_period(event) / NS_PER_MS;
	return attr->freq && attr->sample_freq ? 1000.0 / (double)attr->sample_freq : 1;
}

static void put_meta(struct json *json, const struct timeline *timeline)
{
	json_begin_object(json, "meta");
	json_unsigned(json, "version", GECKO_VERSION);
	json_unsigned(json, "preprocessedProfileVersion", PROCESSED_VERSION);
	json_string(json, "product", timeline->paths.merged->recordings.items[0].path);
	json_string(json, "importedFrom", "perfsym " PERFSYM_VERSION);
	json_decimal(json, "interval", interval_in_ms(timeline->tracks.items[0].track->event), 6);
	json_unsigned(json, "startTime", 0);
	json_unsigned(json, "processType", 0);
	json_unsigned(json, "stackwalk", 1);
	json_bool(json, "symbolicated", true);
	json_bool(json, "symbolicationNotSupported", true);
	json_bool(json, "usesOnlyOneStackType", true);
	json_bool(json, "sourceCodeIsNotOnSearchfox", true);
	markers_put_schema(json);
	put_categories(json);
	json_end_object(json);
}

static struct error *put_functions(struct firefox_writer *writer, const struct stack_labels *labels)
{
	static const struct constant_column constants[] = {
		{ "isJS", "false" },	  { "relevantForJS", "false" }, { "source", "null" },
		{ "lineNumber", "null" }, { "columnNumber", "null" },	{ 0 },
	};
	struct json *json = &writer->json;

	begin_table(json, "funcTable", labels->list.count, constants);
	put_sequence(json, "name", 0, labels->list.count);
	json_begin_array(json, "resource");
	vec_for_each(label, &labels->list) {
		const struct stack_label *object;

		TRY(label_for_name(&writer->objects, (*label)->object, LABEL_UNKNOWN, &object));
		json_unsigned(json, NULL, object->index);
	}
	json_end_array(json);
	json_end_object(json);
	return NULL;
}

static void put_resources(struct json *json, size_t first_string, size_t count)
{
	static const struct constant_column constants[] = {
		/* The type is "unknown", since the viewer would request a library's symbols. */
		{ "type", "0" },
		{ "lib", "null" },
		{ "host", "null" },
		{ 0 },
	};

	begin_table(json, "resourceTable", count, constants);
	put_sequence(json, "name", first_string, count);
	json_end_object(json);
}

static void put_frames(struct json *json, const struct stack_labels *labels)
{
	static const struct constant_column constants[] = {
		{ "address", "-1" },	     { "inlineDepth", "0" },
		{ "subcategory", "0" },	     { "nativeSymbol", "null" },
		{ "line", "null" },	     { "column", "null" },
		{ "innerWindowID", "null" }, { 0 },
	};

	begin_table(json, "frameTable", labels->list.count, constants);
	put_sequence(json, "func", 0, labels->list.count);
	json_begin_array(json, "category");
	vec_for_each(label, &labels->list)
		json_unsigned(json, NULL, (*label)->kind);
	json_end_array(json);
	json_end_object(json);
}

static void put_stack(struct json *json, const struct stack_node *node)
{
	if (node->parent)
		json_unsigned(json, NULL, node->index - 1);
	else
		json_null(json, NULL);
}

/* The table can have an entry for nearly every frame of every stack, so it streams. */
static struct error *write_stacks(struct firefox_writer *writer, struct sink *sink)
{
	const struct stack_tree *tree = &writer->tree;
	struct json *json = &writer->json;

	begin_table(json, "stackTable", tree->nodes.count - 1, NULL);
	json_begin_array(json, "prefix");
	for (size_t i = 1; i < tree->nodes.count; i++) {
		put_stack(json, tree->nodes.items[i]->parent);
		TRY(text_flush_if_full(json->text, sink));
	}
	json_end_array(json);
	json_begin_array(json, "frame");
	for (size_t i = 1; i < tree->nodes.count; i++) {
		json_unsigned(json, NULL, tree->nodes.items[i]->label->index);
		TRY(text_flush_if_full(json->text, sink));
	}
	json_end_array(json);
	json_end_object(json);
	return NULL;
}

static struct error *write_shared_tables(struct firefox_writer *writer, struct sink *sink)
{
	static const char *const source_columns[] = { "id", "filename", NULL };
	static const char *const symbol_columns[] = { "libIndex", "address", "name", "functionSize",
						      NULL };
	const struct stack_labels *labels = &writer->timeline.paths.labels;
	struct json *json = &writer->json;

	json_begin_object(json, "shared");
	TRY(put_functions(writer, labels));
	put_resources(json, labels->list.count, writer->objects.list.count);
	put_frames(json, labels);
	TRY(write_stacks(writer, sink));
	put_empty_table(json, "sources", source_columns);
	put_empty_table(json, "nativeSymbols", symbol_columns);
	json_begin_array(json, "stringArray");
	vec_for_each(label, &labels->list)
		json_string(json, NULL, (*label)->name);
	vec_for_each(object, &writer->objects.list)
		json_string(json, NULL, (*object)->name);
	vec_for_each(name, &writer->markers.names.list)
		json_string(json, NULL, (*name)->name);
	json_end_array(json);
	json_end_object(json);
	return NULL;
}

/*
 * Writes weights in units of the event's mean period, so that they add up to its number of samples
 * and give the same shares as `report`. Spans weigh their milliseconds.
 */
static void put_weights(struct json *json, struct timeline_cut cut)
{
	const struct merged_event *event = cut.track->track->event;
	bool is_of_spans = event_is_of_spans(&event->first);
	double mean = is_of_spans ? NS_PER_MS : mean_period(event);

	if (!cut.first) {
		json_string(json, "weightType", is_of_spans ? "tracing-ms" : "samples");
		json_begin_array(json, "weight");
	}
	for (size_t i = cut.first; i < cut.end; i++) {
		double period = (double)cut.track->samples[i].timed->period;

		json_decimal(json, NULL, period == mean ? 1 : period / mean,
			     period == mean ? 0 : 6);
	}
}

static void put_sampled_stacks(struct json *json, const struct stack_tree *tree,
			       struct timeline_cut cut)
{
	if (!cut.first)
		json_begin_array(json, "stack");
	for (size_t i = cut.first; i < cut.end; i++)
		put_stack(json, stack_tree_count_of(tree, cut.track->samples[i].timed->row)->node);
}

/* The viewer does a binary search on times, so they never fall. */
static void put_times(struct json *json, uint64_t start, struct timeline_cut cut)
{
	if (!cut.first)
		json_begin_array(json, "time");
	for (size_t i = cut.first; i < cut.end; i++)
		json_decimal(json, NULL, in_ms(MAX(cut.track->samples[i].latest, start) - start),
			     3);
}

/*
 * Writes a pid or tid as a string. A suffix makes it unique, since processes may share a pid, and
 * several tracks may be of one thread.
 */
static void put_id(struct json *json, const char *key, int32_t id, size_t suffix)
{
	char text[40];

	snprintf(text, sizeof(text), suffix ? "%d.%zu" : "%d", id, suffix);
	json_string(json, key, text);
}

/* Leaves the thread open, and its table of samples. */
static struct error *begin_thread(const struct firefox_writer *writer,
				  const struct timeline_track *shown, struct json *json)
{
	const struct timeline *timeline = &writer->timeline;
	const struct thread_name *thread = shown->track->thread;
	struct track_ids ids = writer->ids.items[shown - timeline->tracks.items];
	AUTO(text_free) struct text name = { 0 };

	text_puts(&name, thread->comm);
	timeline_put_track_suffix(timeline, shown->track, &name);

	json_begin_object(json, NULL);
	json_string(json, "name", text_string(&name));
	json_string(json, "processName", thread->program->comm);
	json_string(json, "processType", "default");
	put_id(json, "pid", thread->pid, ids.pid_suffix);
	put_id(json, "tid", thread->tid, ids.tid_suffix);
	json_bool(json, "isMainThread", thread->tid == thread->pid && ids.is_first_of_thread);
	json_unsigned(json, "processStartupTime", 0);
	json_null(json, "processShutdownTime");
	json_unsigned(json, "registerTime", 0);
	json_null(json, "unregisterTime");
	json_begin_array(json, "pausedRanges");
	json_end_array(json);
	markers_put(&writer->markers, json, ids.is_first_of_thread ? thread : NULL,
		    writer->starts.items[shown->track->recording],
		    timeline->paths.labels.list.count + writer->objects.list.count);
	begin_table(json, "samples", shown->count, NULL);
	return text_error(&name);
}

static struct error *put_cut(const struct timeline_columns *columns, struct timeline_cut cut,
			     struct json *json)
{
	const struct firefox_writer *writer = container_of(columns, struct firefox_writer, columns);

	if (cut.column == FIREFOX_STACKS && !cut.first)
		TRY(begin_thread(writer, cut.track, json));
	if (cut.column == FIREFOX_STACKS)
		put_sampled_stacks(json, &writer->tree, cut);
	else if (cut.column == FIREFOX_TIMES)
		put_times(json, writer->starts.items[cut.track->track->recording], cut);
	else
		put_weights(json, cut);
	if (cut.end < cut.track->count)
		return NULL;
	json_end_array(json);
	if (cut.column == FIREFOX_WEIGHTS) {
		json_end_object(json);
		json_end_object(json);
	}
	return NULL;
}

/* Finds each recording's first sample. Their clocks differ, so each is shown as starting at 0. */
static struct error *find_starts(struct firefox_writer *writer)
{
	for (size_t i = 0; i < writer->timeline.paths.merged->recordings.count; i++)
		TRY(vec_push(&writer->starts, UINT64_MAX));
	vec_for_each(shown, &writer->timeline.tracks) {
		uint64_t *start = &writer->starts.items[shown->track->recording];

		*start = MIN(*start, shown->earliest);
	}
	return NULL;
}

/* Each table maps a pid, tid, process or thread to the first track that had it. */
struct first_tracks {
	struct table of_pid, of_tid, of_process, of_thread;
};

static void first_tracks_free(struct first_tracks *firsts)
{
	table_free(&firsts->of_pid);
	table_free(&firsts->of_tid);
	table_free(&firsts->of_process);
	table_free(&firsts->of_thread);
}

static struct error *find_first(struct table *firsts, uint64_t key,
				const struct sample_track *track, const struct sample_track **first)
{
	*first = table_get(firsts, key) ?: track;
	return *first == track ? table_add(firsts, key, track) : NULL;
}

static struct error *choose_ids(struct first_tracks *firsts, const struct sample_track *track,
				size_t recording_count, struct track_ids *ids)
{
	const struct thread_name *thread = track->thread;
	uint64_t pid = (uint64_t)track->recording << 32 | (uint32_t)thread->pid;
	const struct sample_track *of_pid, *of_tid, *of_process, *of_thread;

	TRY(find_first(&firsts->of_pid, pid, track, &of_pid));
	TRY(find_first(&firsts->of_tid, (uint32_t)thread->tid, track, &of_tid));
	TRY(find_first(&firsts->of_process, (uintptr_t)thread->process, track, &of_process));
	TRY(find_first(&firsts->of_thread, (uintptr_t)thread->life, track, &of_thread));
	*ids = (struct track_ids){
		.pid_suffix = of_process == of_pid ? track->recording
						   : recording_count + of_process->index,
		.tid_suffix = track == of_tid ? 0 : track->index + 1,
		.is_first_of_thread = track == of_thread,
	};
	return NULL;
}

static struct error *write_threads(struct firefox_writer *writer, struct sink *sink)
{
	AUTO(first_tracks_free) struct first_tracks firsts = { 0 };
	struct track_ids ids;

	vec_for_each(shown, &writer->timeline.tracks) {
		TRY(choose_ids(&firsts, shown->track, writer->starts.count, &ids));
		TRY(vec_push(&writer->ids, ids));
	}
	json_begin_array(&writer->json, "threads");
	TRY(text_flush(&writer->text, sink));
	TRY(timeline_write(&writer->timeline, &writer->columns, sink));
	json_end_array(&writer->json);
	return NULL;
}

static struct error *write_firefox(const struct export_request *request, struct sink *sink)
{
	AUTO(writer_free)
	struct firefox_writer writer = { { FIREFOX_COLUMN_COUNT, put_cut }, { &writer.text } };
	struct json *json = &writer.json;

	TRY(timeline_collect(request, &writer.timeline));
	TRY(stack_tree_make(&writer.timeline.paths, SIZE_MAX, &writer.tree));
	TRY(find_starts(&writer));
	TRY(markers_gather(&writer.timeline, &writer.tree, &writer.markers));
	json_begin_object(json, NULL);
	put_meta(json, &writer.timeline);
	json_begin_array(json, "libs");
	json_end_array(json);
	TRY(write_shared_tables(&writer, sink));
	TRY(write_threads(&writer, sink));
	json_end_object(json);
	text_put_char(&writer.text, '\n');
	return text_flush(&writer.text, sink);
}

const struct export_format firefox_format = {
	.name = "firefox",
	.has_markers = true,
	.counting.keeps_times = true,
	.write = write_firefox,
};
