#include "recording/jit_record.h"

#include "recording/feature_encoding.h"

static const char mark[8] = { 'p', 'e', 'r', 'f', 's', 'y', 'm', 'J' };

enum {
	/* Newer perf warns of a body that is shorter than the borrowed type's. */
	FIXED_SIZE = 72,
	RESERVED_SIZE = 12,
};

void jit_record_put(struct text *out, const struct jit_record *jit)
{
	put_record_header(out, RECORD_HEADER_EVENT_TYPE, 0,
			  FIXED_SIZE + (size_t)align_up(jit->data.size, sizeof(uint64_t)));
	text_put(out, mark, sizeof(mark));
	put_u32(out, jit->kind);
	put_u32(out, jit->log);
	put_u32(out, (uint32_t)jit->pid);
	put_u32(out, jit->user);
	put_u64(out, jit->moment);
	put_u64(out, jit->since);
	put_u64(out, jit->by);
	put_u64(out, jit->began);
	put_u32(out, (uint32_t)jit->data.size);
	text_repeat(out, '\0', RESERVED_SIZE);
	put_padded(out, jit->data.data, jit->data.size, sizeof(uint64_t));
}

bool jit_record_decode(const struct recording_info *info, const struct record *record,
		       struct jit_record *jit)
{
	struct cursor body = record_body(record);

	if (record->type != RECORD_HEADER_EVENT_TYPE || body.left < FIXED_SIZE ||
	    memcmp(cursor_take(&body, sizeof(mark)), mark, sizeof(mark)) != 0)
		return false;
	body.swap = info->is_swapped;

	uint32_t kind = cursor_u32(&body);
	uint32_t log = cursor_u32(&body);

	if (kind > ENUM_LAST(enum jit_record_kind, JIT_FOLLOWED, JIT_DIVERGED) ||
	    log >= LOG_KIND_COUNT)
		return false;
	*jit = (struct jit_record){ (enum jit_record_kind)kind, (enum jit_log_kind)log };
	jit->pid = (int32_t)cursor_u32(&body);
	jit->user = cursor_u32(&body);
	jit->moment = cursor_u64(&body);
	jit->since = cursor_u64(&body);
	jit->by = cursor_u64(&body);
	jit->began = cursor_u64(&body);
	jit->data.size = cursor_u32(&body);
	cursor_take(&body, RESERVED_SIZE);
	jit->data.data = cursor_take(&body, jit->data.size);
	return !body.overrun;
}
