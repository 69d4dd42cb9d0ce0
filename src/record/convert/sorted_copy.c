#include "record/convert/sorted_copy.h"

struct error *sorted_copy_init(struct sorted_copy *copy, struct session *session,
			       struct recording_writer *writer)
{
	*copy = (struct sorted_copy){ session_source(session), writer };
	return converter_init(&copy->converter, session_machine(session),
			      session_info(session)->arch);
}

void sorted_copy_free(struct sorted_copy *copy)
{
	converter_free(&copy->converter);
	text_free(&copy->sample);
}

static struct error *write_record(struct sorted_copy *copy, const struct record *record)
{
	copy->sample.size = 0;
	TRY(converter_take(&copy->converter, record, &copy->sample));
	if (record->type == RECORD_SAMPLE)
		return recording_writer_put(copy->writer, copy->sample.data, copy->sample.size);
	return record_is_from_tool(record)
		       ? NULL
		       : recording_writer_put(copy->writer, record->data, record->size);
}

static struct error *write_until(struct sorted_copy *copy, uint64_t time)
{
	for (;; copy->next.data = NULL) {
		if (!copy->next.data)
			TRY(copy->source->next(copy->source, &copy->next));
		if (!copy->next.data || copy->next.time > time)
			return NULL;
		TRY(write_record(copy, &copy->next));
	}
}

struct error *sorted_copy_keep_pace(struct sorted_copy *copy, const struct record *record)
{
	copy->newest = MAX(copy->newest, record->time);
	if (record->type != RECORD_FINISHED_ROUND)
		return NULL;
	TRY(write_until(copy, copy->newest_of_last_round));
	copy->newest_of_last_round = copy->newest;
	return NULL;
}

struct error *sorted_copy_finish(struct sorted_copy *copy)
{
	return write_until(copy, UINT64_MAX);
}
