#include "dataset/columns.h"

#include <inttypes.h>

#include "base/clock.h"

#define NULLABLE .is_nullable = true

static const struct parquet_column sample_columns[] = {
	{ "time", PARQUET_TIMESTAMP, NULLABLE },
	{ "clock", PARQUET_RISING_INT64, NULLABLE },
	{ "event", PARQUET_STRING },
	{ "pmu", PARQUET_STRING, NULLABLE },
	{ "period", PARQUET_INT64 },
	{ "state", PARQUET_STRING, NULLABLE },
	{ "pid", PARQUET_INT32, NULLABLE },
	{ "tid", PARQUET_INT32, NULLABLE },
	{ "comm", PARQUET_STRING, NULLABLE },
	{ "cpu", PARQUET_INT32, NULLABLE },
	{ "cgroup", PARQUET_STRING, NULLABLE },
	{ "mode", PARQUET_STRING, NULLABLE },
	{ "object", PARQUET_STRING, NULLABLE },
	{ "build_id", PARQUET_STRING, NULLABLE },
	{ "symbol", PARQUET_STRING, NULLABLE },
	{ "symbol_offset", PARQUET_INT64, NULLABLE },
	{ "stack_id", PARQUET_BYTES, NULLABLE },
};

static const struct parquet_column stack_columns[] = {
	{ "stack_id", PARQUET_BYTES },		{ "depth", PARQUET_INT32 },
	{ "object", PARQUET_STRING, NULLABLE }, { "build_id", PARQUET_STRING, NULLABLE },
	{ "symbol", PARQUET_STRING, NULLABLE }, { "symbol_offset", PARQUET_INT64, NULLABLE },
	{ "file", PARQUET_STRING, NULLABLE },	{ "line", PARQUET_INT32, NULLABLE },
	{ "inlined", PARQUET_BOOLEAN },
};

/* As a map, the labels give every file one schema, whichever keys it has. */
struct parquet_schema samples_schema(const struct dataset_labels *labels)
{
	return (struct parquet_schema){ sample_columns,
					ARRAY_SIZE(sample_columns),
					"labels",
					{ labels->list.items, labels->list.count } };
}

struct parquet_schema stacks_schema(void)
{
	return (struct parquet_schema){ stack_columns, ARRAY_SIZE(stack_columns) };
}

static const char *state_word(enum thread_state state)
{
	if (state == THREAD_UNSTATED)
		return NULL;
	return state == THREAD_OFF_CPU ? "off the CPU" : thread_state_name(state);
}

/* A thread whose name was not recorded is given one such as ":1234". */
static const char *recorded_comm(const char *comm)
{
	return comm[0] == ':' && comm[1] && !comm[1 + strspn(comm + 1, "-" DECIMALS)] ? NULL : comm;
}

struct error *samples_add_row(struct parquet_writer *samples, const struct sample_row *row)
{
	const struct dataset_sample *sample = row->sample;
	const struct parquet_value values[] = {
		parquet_number_if(row->time_of_day, (int64_t)(row->time_of_day / NS_PER_US)),
		parquet_number_if(sample->time, (int64_t)sample->time),
		row->event->name,
		row->event->pmu,
		parquet_number((int64_t)sample->period),
		parquet_string(state_word(sample->state)),
		parquet_number_if(sample->pid >= 0, sample->pid),
		parquet_number_if(sample->tid >= 0, sample->tid),
		parquet_string(recorded_comm(sample->comm)),
		parquet_number_if(sample->cpu <= INT32_MAX, sample->cpu),
		parquet_string(sample->cgroup),
		parquet_string(mode_name(sample->mode)),
		row->leaf->object,
		row->leaf->build_id,
		row->leaf->symbol,
		row->leaf->symbol_offset,
		row->stack_id ? parquet_bytes(row->stack_id, sizeof(*row->stack_id))
			      : parquet_string(NULL),
	};

	_Static_assert(ARRAY_SIZE(values) == ARRAY_SIZE(sample_columns), "a value for each column");
	/* It would read as a negative number, and Spark has no unsigned ones. */
	if (unlikely(sample->period > INT64_MAX))
		return error_new(ERROR_LIMIT, "a period of %" PRIu64 " is too large for SQL",
				 sample->period);
	return parquet_add_row(samples, values);
}

struct error *stacks_add_row(struct parquet_writer *stacks, const struct content_id *stack_id,
			     size_t depth, const struct dataset_frame *frame)
{
	const struct parquet_value values[] = {
		parquet_bytes(stack_id, sizeof(*stack_id)),
		parquet_number((int64_t)depth),
		frame->object,
		frame->build_id,
		frame->symbol,
		frame->symbol_offset,
		frame->file,
		frame->line,
		frame->inlined,
	};

	_Static_assert(ARRAY_SIZE(values) == ARRAY_SIZE(stack_columns), "a value for each column");
	return parquet_add_row(stacks, values);
}
