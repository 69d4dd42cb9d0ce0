#include "dataset/recording_id.h"

/* Each of these takes one word, and they come before all other fields of a sample. */
#define LEADING_FIELDS                                                                  \
	(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | \
	 PERF_SAMPLE_ADDR | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |  \
	 PERF_SAMPLE_PERIOD)

static struct recording_identifier *identifier_of(const struct record_source *source)
{
	return container_of(source, struct recording_identifier, source);
}

/* The fields are folded into one word first, since SHA-256 is slower than all the rest. */
static void note_sample(struct recording_identifier *identifier, const struct record *record)
{
	struct cursor body = record_body(record);
	uint64_t folded = 0;

	for (uint64_t left = record->event->attr.sample_type & LEADING_FIELDS; left;
	     left &= left - 1)
		folded = (folded ^ folded >> 32) * 0xbf58476d1ce4e5b9ULL + cursor_u64(&body);
	digest_number(&identifier->digest, folded);
}

static struct error *next_record(struct record_source *source, struct record *record)
{
	struct recording_identifier *identifier = identifier_of(source);

	TRY(identifier->inner->next(identifier->inner, record));
	if (record->data && record->type == RECORD_SAMPLE)
		note_sample(identifier, record);
	return NULL;
}

static size_t more_records(struct record_source *source, struct record *records, size_t most)
{
	struct recording_identifier *identifier = identifier_of(source);
	size_t count = identifier->inner->more(identifier->inner, records, most);

	for (size_t i = 0; i < count; i++)
		if (records[i].type == RECORD_SAMPLE)
			note_sample(identifier, &records[i]);
	return count;
}

static struct error *reopen_inner(const struct record_source *source, struct record_source **second)
{
	const struct record_source *inner = identifier_of(source)->inner;

	return inner->reopen(inner, second);
}

void recording_identifier_init(struct recording_identifier *identifier, struct record_source *inner)
{
	identifier->source = (struct record_source){
		.next = next_record,
		.info = inner->info,
		.more = inner->more ? more_records : NULL,
		.reopen = inner->reopen ? reopen_inner : NULL,
		.losses = inner->losses,
	};
	identifier->inner = inner;
	digest_begin(&identifier->digest);
}

struct content_id recording_identifier_end(struct recording_identifier *identifier)
{
	const char *host = identifier->inner->info->hostname ?: "";

	digest_bytes(&identifier->digest, host, strlen(host));
	return digest_end(&identifier->digest);
}
