#include "session/filter.h"

#include <ctype.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/scan.h"
#include "base/table.h"
#include "recording/sample.h"
#include "resolve/build.h"
#include "session/field_filter.h"
#include "session/time_ranges.h"

struct number_range {
	uint64_t first, last;
};

struct number_ranges {
	VEC(struct number_range) ranges;
};

/* An empty member excludes nothing. */
struct filter {
	struct table comms, objects, symbols;
	struct number_ranges pids, tids, cpus;
	struct time_ranges times;
	struct field_filter *fields;
	struct stack_filter stacks;
	bool no_host, no_guest;
	struct arena arena;
};

static struct error *add_name(struct filter *filter, struct table *names, struct slice name)
{
	const char *copy = TRY_ALLOC(arena_string(&filter->arena, name.data, name.size));
	const char *tag = strrchr(copy, '@');

	/* NAME@BUILD is found under NAME. */
	if (tag)
		TRY(table_add(names, hash_bytes(copy, (size_t)(tag - copy)), copy));
	return table_add(names, hash_string(copy), copy);
}

static struct error *add_names_from(struct filter *filter, struct table *names, const char *path)
{
	AUTO(contents_free) struct contents contents = { 0 };
	struct slice line;

	TRY(path_read_all(NULL, path, LIMIT_TEXT_FILE, &contents));
	for (struct line_scanner lines = line_scanner_over(contents.data, contents.size);
	     scan_line(&lines, &line);)
		TRY(add_name(filter, names, line));
	return names->count ? NULL : error_new(ERROR_BAD_INPUT, "%s: it lists no names", path);
}

/* The commas in std::map<int, int>::find separate nothing. */
static size_t item_length(const char *list)
{
	size_t length = 0;

	for (int depth = 0; list[length] && (list[length] != ',' || depth > 0); length++)
		depth += (list[length] == '<') - (list[length] == '>');
	return length;
}

static struct error *parse_names(struct filter *filter, const char *list, struct table *names)
{
	static const char scheme[] = "file://";

	while (list && *list) {
		struct slice item = { list, item_length(list) };

		if (starts_with(list, scheme)) {
			const char *url = TRY_ALLOC(arena_string(&filter->arena, list, item.size));

			TRY(add_names_from(filter, names, url + strlen(scheme)));
		} else {
			TRY(add_name(filter, names, item));
		}
		list += item.size + (list[item.size] == ',');
	}
	return NULL;
}

static bool take_number(const char **text, uint64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	*number = strtoull(*text, &end, 10);
	*text = end;
	return *number <= INT32_MAX;
}

static struct error *parse_numbers(const char *flag, const char *list,
				   struct number_ranges *numbers)
{
	for (const char *rest = list; rest && *rest; rest += *rest == ',') {
		struct number_range range = { 0 };
		bool is_valid = take_number(&rest, &range.first);

		range.last = range.first;
		if (is_valid && *rest == '-') {
			rest++;
			is_valid = take_number(&rest, &range.last);
		}
		if (!is_valid || range.last < range.first || (*rest && *rest != ','))
			return error_new(ERROR_USAGE, "%s: '%s' is not a list such as 1,4-7", flag,
					 list);
		TRY(vec_push(&numbers->ranges, range));
	}
	return NULL;
}

/* Without the field, a filter on it would let everything through or nothing. */
static struct error *require_field(const struct recording_info *info, const char *value,
				   uint64_t field, const char *flag, const char *what)
{
	if (!value || !info->events.count)
		return NULL;
	vec_for_each(event, &info->events)
		if ((*event)->attr.sample_type & field)
			return NULL;
	return error_new(ERROR_USAGE, "%s: the samples in %s have no %s", flag, info->path, what);
}

struct error *filter_create(const struct filter_options *options, const struct recording_info *info,
			    struct filter **result)
{
	*result = NULL;
	if (!options->comms && !options->objects && !options->symbols && !options->pids &&
	    !options->tids && !options->cpus && !options->times && !options->fields &&
	    !options->focus && !options->ignore && !options->hide && !options->no_host &&
	    !options->no_guest)
		return NULL;
	TRY(require_field(info, options->cpus, PERF_SAMPLE_CPU, "--cpu",
			  "CPU; record with -a or --sample-cpu"));
	TRY(require_field(info, options->times, PERF_SAMPLE_TIME, "--time", "time"));

	AUTO(filter_destroyp) struct filter *filter = TRY_ALLOC(calloc(1, sizeof(*filter)));

	filter->no_host = options->no_host;
	filter->no_guest = options->no_guest;
	TRY(parse_names(filter, options->comms, &filter->comms));
	TRY(parse_names(filter, options->objects, &filter->objects));
	TRY(parse_names(filter, options->symbols, &filter->symbols));
	TRY(parse_numbers("--pid", options->pids, &filter->pids));
	TRY(parse_numbers("--tid", options->tids, &filter->tids));
	TRY(parse_numbers("--cpu", options->cpus, &filter->cpus));
	if (options->times)
		TRY(time_ranges_parse(options->times, info, &filter->times));
	if (options->fields)
		TRY(field_filter_create(options->fields, info, &filter->fields));
	TRY(stack_filter_init(&filter->stacks,
			      (const char *[]){ options->focus, options->ignore, options->hide }));
	*result = TAKE(filter);
	return NULL;
}

void filter_destroy(struct filter *filter)
{
	if (!filter)
		return;
	table_free(&filter->comms);
	table_free(&filter->objects);
	table_free(&filter->symbols);
	vec_free(&filter->pids.ranges);
	vec_free(&filter->tids.ranges);
	vec_free(&filter->cpus.ranges);
	time_ranges_free(&filter->times);
	field_filter_destroy(filter->fields);
	stack_filter_free(&filter->stacks);
	arena_free(&filter->arena);
	free(filter);
}

struct error *filter_begin(struct filter *filter, const struct recording_info *info, uint64_t start)
{
	return time_ranges_place(&filter->times, info, start);
}

/* `object` is the dso that the name belongs to, or NULL. */
static bool accepts_name(const struct table *names, const char *name, struct object *object)
{
	const char *listed;

	if (!names->count)
		return true;

	uint64_t hash = hash_string(name);

	table_for_each_match(listed, names, hash)
		if (streq(listed, name) || is_name_in_build(listed, name, object))
			return true;
	return false;
}

static bool accepts_number(const struct number_ranges *numbers, uint32_t number)
{
	vec_for_each(range, &numbers->ranges)
		if (number >= range->first && number <= range->last)
			return true;
	return !numbers->ranges.count;
}

bool filter_accepts_thread(const struct filter *filter, const struct thread_name *thread,
			   uint32_t cpu)
{
	return accepts_name(&filter->comms, thread->comm, NULL) &&
	       accepts_number(&filter->pids, (uint32_t)thread->pid) &&
	       accepts_number(&filter->tids, (uint32_t)thread->tid) &&
	       accepts_number(&filter->cpus, cpu);
}

bool filter_accepts_time(const struct filter *filter, const struct span *span, uint64_t *time,
			 uint64_t *period)
{
	if (!filter->times.list.count && !filter->times.typed.count)
		return true;
	if (span && span_is_divisible(span))
		return time_ranges_clip(&filter->times, time, period);
	return time_ranges_hold(&filter->times, *time);
}

const struct field_filter *filter_fields(const struct filter *filter)
{
	return filter->fields;
}

const struct stack_filter *filter_stacks(const struct filter *filter)
{
	return filter->stacks.given ? &filter->stacks : NULL;
}

bool filter_accepts_function(const struct filter *filter, const struct function *function)
{
	struct object *object = function->object;

	return accepts_name(&filter->symbols, function->name, object) &&
	       (accepts_name(&filter->objects, function_object_name(function), object) ||
		(object && accepts_name(&filter->objects, object->short_name, object)));
}

bool filter_accepts_code(const struct filter *filter, enum cpu_mode mode, const struct frame *leaf)
{
	return !(mode_is_guest(mode) ? filter->no_guest : filter->no_host) &&
	       filter_accepts_function(filter, leaf->function);
}
