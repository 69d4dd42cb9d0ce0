#include "dataset/frames.h"

#include "resolve/build.h"

static struct error *find_build_id(struct dataset_frames *frames, struct object *object,
				   struct parquet_value *value)
{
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

struct error *dataset_frames_add(struct dataset_frames *frames, const struct frame *frame)
{
	struct dataset_frame *added = TRY_ALLOC(arena_new(&frames->arena, struct dataset_frame));
	const struct function *function = frame->function;

	*added = (struct dataset_frame){
		.symbol = parquet_string(function->is_named ? function->name : NULL),
		.symbol_offset = parquet_number_if(is_stripped(function),
						   (int64_t)function->symbol.offset.value),
		.file = parquet_string(frame->file),
		.line = parquet_number_if(frame->line && frame->line <= INT32_MAX, frame->line),
		.inlined = parquet_number(function->is_inlined),
	};
	if (function->object) {
		added->object = parquet_string(lasting_name_of(function->object));
		TRY(find_build_id(frames, function->object, &added->build_id));
	}
	identify(added);
	if (frame->id >= frames->by_id.count)
		TRY(vec_resize(&frames->by_id, (size_t)frame->id + 1));
	frames->by_id.items[frame->id] = added;
	return NULL;
}

void dataset_frames_free(struct dataset_frames *frames)
{
	vec_free(&frames->by_id);
	table_free(&frames->build_ids);
	arena_free(&frames->arena);
}
