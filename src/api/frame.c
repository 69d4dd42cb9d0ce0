#include "api/frame.h"

#include "api/error.h"

SAME_VALUE(PSYM_VERDICT_NOT_FOUND, VERDICT_NOT_FOUND);
SAME_VALUE(PSYM_VERDICT_REJECTED, VERDICT_REJECTED);
SAME_VALUE(PSYM_VERDICT_UNVERIFIED, VERDICT_UNVERIFIED);
SAME_VALUE(PSYM_VERDICT_VERIFIED, VERDICT_VERIFIED);
SAME_VALUE(PSYM_USE_SYMBOLS, NEED_SYMBOLS);
SAME_VALUE(PSYM_USE_LINES, NEED_LINES);
SAME_VALUE(PSYM_USE_UNWINDING, NEED_UNWIND);
SAME_VALUE(PSYM_USE_CODE, NEED_CODE);

struct verdict_copies {
	VEC(struct source_verdict) list;
};

void api_frame_locate(struct api_frame *frame, struct object *object, struct place place,
		      const struct symbol *symbol)
{
	struct psym_frame *shown = &frame->shown;

	shown->size = sizeof(*shown);
	frame->object = object;
	frame->place = place;
	if (!object)
		return;
	shown->object = object->name;
	shown->file_offset = place.offset.value;
	shown->build_id_size = object->identity.build_id.size;
	shown->build_id = shown->build_id_size ? object->identity.build_id.bytes : NULL;
	shown->symbol_size = symbol->size;
	if (symbol->name || symbol->size)
		shown->symbol_offset = place.offset.value - symbol->offset.value;
}

struct psym_frame *api_frames_link(struct api_frame *frames, size_t count)
{
	for (size_t i = 1; i < count; i++)
		frames[i - 1].shown.caller = &frames[i].shown;
	return count ? &frames->shown : NULL;
}

/* The callback may ask for code and so add a verdict, so it runs on copies, without the lock. */
static struct error *copy_verdicts(struct source_verdicts *verdicts, struct verdict_copies *copies)
{
	LOCK(&verdicts->lock);
	vec_for_each(tried, &verdicts->list)
		TRY(vec_push(&copies->list, *tried));
	return NULL;
}

struct psym_error *psym_frame_each_source(const struct psym_frame *frame,
					  bool (*visit)(void *, const struct psym_source *),
					  void *context)
{
	struct object *object = api_frame_of(frame)->object;
	AUTO(vec_free) struct verdict_copies verdicts = { 0 };
	struct error *error = object ? copy_verdicts(&object->verdicts, &verdicts) : NULL;

	if (error)
		return public_error(error);
	vec_for_each(tried, &verdicts.list) {
		const struct psym_source source = {
			.size = sizeof(source),
			.kind = tried->kind,
			.path = tried->path,
			.verdict = (enum psym_verdict)tried->verdict,
			.used_for = tried->used_for,
			.reason = tried->reason,
			.remedy = tried->remedy,
		};

		if (!visit(context, &source))
			break;
	}
	return NULL;
}
