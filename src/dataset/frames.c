#include "dataset/frames.h"

#include "base/lock.h"
#include "resolve/build.h"

static struct error *find_build_id(struct dataset_frames *frames, struct object *object,
				   struct parquet_value *value)
{
	LOCK(&frames->lock);

	const char *hex = table_get(&frames->build_ids, (uintptr_t)object);

	if (!hex) {
		struct identity known;

		TRY(object_copy_identity(object, &frames->arena, &known));
		hex = TRY_ALLOC(arena_strdup(&frames->arena, build_id_hex(&known.build_id).text));
		TRY(table_add(&frames->build_ids, (uintptr_t)object, hex));
	}
	*value = parquet_string(*hex ? hex : NULL);
	return NULL;
}

/* A JIT object is named after a pid, which means nothing beside another recording's. */
static const char *lasting_name_of(const struct object *object)
{
	return object->identity.kind == OBJECT_JIT ? "[JIT]" : object->short_name;
}

static bool is_stripped(const struct function *function)
{
	return !function->is_named && function->symbol.size && function->object &&
	       object_has_builds(function->object);
}

static void identify(struct dataset_frame *frame)
{
	const struct parquet_value values[] = {
		frame->object, frame->build_id, frame->symbol,	frame->symbol_offset,
		frame->file,   frame->line,	frame->inlined,
	};
	struct content_digest digest;

	digest_begin(&digest);
	for (const struct parquet_value *value = values; value < values + ARRAY_SIZE(values);
	     value++) {
		digest_number(&digest, value->is_present ? value->number + 1 : 0);
		if (value->data)
			digest_bytes(&digest, value->data, value->number);
	}
	frame->id = digest_end(&digest);
}

/* Threads that describe one frame at once add it twice, which does no harm. */
struct error *dataset_frames_add(struct dataset_frames *frames, const struct frame *frame,
				 const struct dataset_frame **added)
{
	const struct function *function = frame->function;
	struct dataset_frame made = {
		.symbol = parquet_string(function->is_named ? function->name : NULL),
		.symbol_offset = parquet_number_if(is_stripped(function),
						   (int64_t)function->symbol.offset.value),
		.file = parquet_string(frame->file),
		.line = parquet_number_if(frame->line && frame->line <= INT32_MAX, frame->line),
		.inlined = parquet_number(function->is_inlined),
	};
	if (function->object) {
		made.object = parquet_string(lasting_name_of(function->object));
		TRY(find_build_id(frames, function->object, &made.build_id));
	}
	identify(&made);

	LOCK(&frames->lock);
	*added = TRY_ALLOC(arena_copy(&frames->arena, &made, sizeof(made)));
	return shared_table_add(&frames->by_frame, (uintptr_t)frame, *added);
}

void dataset_frames_free(struct dataset_frames *frames)
{
	shared_table_free(&frames->by_frame);
	table_free(&frames->build_ids);
	arena_free(&frames->arena);
}
