#include "check/code_reading.h"

#include <errno.h>
#include <inttypes.h>

#include "check/code_probes.h"

/* A running kernel may patch its code between our reading and objdump's. */
#define LIVE_TRIES 3

struct sampled_frames {
	VEC(const struct frame *) list;
};

struct code_reading_check {
	struct objdump *objdump;
	struct code_reading *result;
	const struct frame *const *frames; /* of one object */
	size_t frame_count;
};

static size_t object_rank(const struct frame *frame)
{
	if (frame_object(frame))
		return frame_object(frame)->index;
	return SIZE_MAX - mode_is_kernel(frame->function->mode);
}

static int by_object_and_offset(const void *left, const void *right)
{
	const struct frame *a = *(const struct frame *const *)left;
	const struct frame *b = *(const struct frame *const *)right;

	if (object_rank(a) != object_rank(b))
		return COMPARE(object_rank(a), object_rank(b));
	return COMPARE(a->place.offset.value, b->place.offset.value);
}

static struct error *list_distinct_frames(const struct profile *profile,
					  struct sampled_frames *frames)
{
	size_t kept = 0;

	vec_for_each(row, &profile->rows)
		TRY(vec_push(&frames->list, row->stack->leaf));
	vec_sort(&frames->list, by_object_and_offset);
	vec_for_each(frame, &frames->list)
		if (!kept || by_object_and_offset(&frames->list.items[kept - 1], frame) != 0)
			frames->list.items[kept++] = *frame;
	frames->list.count = kept;
	return NULL;
}

/* Adds no probe if the source lacks the place. `read` says where the first probe came from. */
static struct error *add_probe(const struct frame *frame, enum code_source source,
			       struct code_probes *probes, struct code_read *read)
{
	struct object *object = frame_object(frame);
	struct code_probe probe = { .address = frame->link.value };
	struct code_read found;
	/* The time is left at 0, since no file has what text pokes wrote. */
	struct code_request request = {
		.place = frame->place,
		.source = source,
		.buffer = probe.ours,
		.size = CODE_PROBE_SIZE,
	};

	TRY(object_read_code(object, &request, &found));
	if (!found.size || found.source != source || !found.path)
		return NULL;
	if (!probes->list.count)
		*read = found;
	if (!streq(found.path, read->path))
		return NULL;
	if (source == CODE_LIVE)
		probe.address =
			offset_to_runtime(&object->identity.mapping, frame->place.offset).value;
	else if (found.section)
		probe.address = found.section_offset;
	probe.section_name = source == CODE_FILE ? found.section : NULL;
	probe.size = found.size;
	return vec_push(&probes->list, probe);
}

static const char *describe_difference(struct arena *arena, const struct code_probe *probe,
				       size_t position)
{
	uint64_t address = probe->address + position;

	if (probe->states[position] == BYTE_UNSEEN)
		return arena_printf(arena, "0x%" PRIx64 ": perfsym reads %02x, objdump nothing",
				    address, probe->ours[position]);
	return arena_printf(arena, "0x%" PRIx64 ": perfsym reads %02x, objdump %02x", address,
			    probe->ours[position], probe->theirs[position]);
}

static struct error *count_differences(const struct code_probes *probes, struct arena *arena,
				       struct code_reading_pass *pass)
{
	size_t position, kept = 0;

	pass->compared = probes->list.count;
	vec_for_each(probe, &probes->list) {
		if (!code_probe_differs(probe, &position))
			continue;
		pass->differing++;
		if (kept == DIFFERENCES_KEPT)
			continue;

		const char *text = TRY_ALLOC(describe_difference(arena, probe, position));

		/* Probes overlap, so neighbours find the same byte. */
		if (!kept || !streq(text, pass->differences[kept - 1]))
			pass->differences[kept++] = text;
	}
	return NULL;
}

/* Says why a source gave no code: "no kcore", or the verdict on one that exists but was refused. */
static const char *why_missing(struct object *object, const char *source, struct arena *arena)
{
	LOCK(&object->verdicts.lock);
	vec_for_each(tried, &object->verdicts.list) {
		if (!streq(tried->kind, source))
			continue;
		if (strstr(tried->reason, strerror(EACCES)) ||
		    strstr(tried->reason, strerror(EPERM)))
			return arena_printf(arena, "no access to %s", tried->path);
		if (tried->verdict == VERDICT_REJECTED)
			return arena_printf(arena, "no %s: %s was rejected: %s", source,
					    tried->path, tried->reason);
		if (tried->verdict != VERDICT_NOT_FOUND)
			return arena_printf(arena, "%s has no code there", tried->path);
	}
	return arena_printf(arena, "no %s", source);
}

static struct error *add_pass(struct code_reading_check *check, struct code_reading_pass pass)
{
	struct code_reading *result = check->result;

	pass.skipped = check->frame_count - pass.compared;
	result->compared += pass.compared;
	result->differing += pass.differing;
	result->skipped += pass.skipped;
	return vec_push(&result->passes, pass);
}

static struct error *compare(struct code_reading_check *check, enum code_source source,
			     struct code_reading_pass *pass)
{
	struct object *object = frame_object(check->frames[0]);
	struct arena *arena = &check->result->arena;
	AUTO(vec_free) struct code_probes probes = { 0 };
	struct code_read read = { 0 };

	for (size_t i = 0; i < check->frame_count; i++)
		TRY(add_probe(check->frames[i], source, &probes, &read));
	pass->path = read.path;
	if (probes.list.count < check->frame_count)
		pass->why_skipped = TRY_ALLOC(why_missing(object, pass->source, arena));
	if (!probes.list.count)
		return NULL;

	AUTO(error_freep)
	struct error *failure = code_probes_ask(&probes, object, &read, check->objdump);

	if (!failure)
		return count_differences(&probes, arena, pass);
	if (failure->code == ERROR_NO_MEMORY || failure->code == ERROR_UNSUPPORTED)
		return TAKE(failure);
	pass->why_skipped = TRY_ALLOC(arena_strdup(arena, failure->message));
	return NULL;
}

static struct error *run_pass(struct code_reading_check *check, enum code_source source,
			      const char *source_name)
{
	unsigned tries = source == CODE_LIVE ? LIVE_TRIES : 1;
	struct code_reading_pass pass;

	do {
		pass = (struct code_reading_pass){ frame_object(check->frames[0])->name,
						   source_name };
		TRY(compare(check, source, &pass));
	} while (pass.differing && --tries);
	return add_pass(check, pass);
}

static struct error *skip(struct code_reading_check *check, const char *why)
{
	const char *name = function_object_name(check->frames[0]->function);

	return add_pass(check, (struct code_reading_pass){
				       .object = name, .source = "file", .why_skipped = why });
}

static struct error *check_object(struct code_reading_check *check)
{
	const struct function *function = check->frames[0]->function;

	if (!function->object)
		return skip(check, mode_is_kernel(function->mode) ? "no kernel object" : "no map");
	switch (function->object->identity.kind) {
	case OBJECT_FILE:
	case OBJECT_VDSO:
		return run_pass(check, CODE_FILE, "file");
	case OBJECT_KERNEL:
		TRY(run_pass(check, CODE_FILE, "vmlinux"));
		return run_pass(check, CODE_LIVE, "kcore");
	case OBJECT_MODULE:
		TRY(run_pass(check, CODE_FILE, "module"));
		return run_pass(check, CODE_LIVE, "kcore");
	case OBJECT_JIT:
	case OBJECT_DATA:
	case OBJECT_MOVED_TEXT:
	case OBJECT_ZIP:
	case OBJECT_KSYMBOL:
		break;
	}
	return skip(check, "code made at run time is in no file that objdump reads");
}

struct error *check_code_reading(const struct profile *profile, struct objdump *objdump,
				 struct code_reading *result)
{
	AUTO(vec_free) struct sampled_frames frames = { 0 };
	struct code_reading_check check = { objdump, result };

	TRY(list_distinct_frames(profile, &frames));
	for (size_t first = 0; first < frames.list.count; first += check.frame_count) {
		check.frames = frames.list.items + first;
		check.frame_count = 1;
		while (first + check.frame_count < frames.list.count &&
		       object_rank(check.frames[check.frame_count]) == object_rank(check.frames[0]))
			check.frame_count++;
		TRY(check_object(&check));
	}
	return NULL;
}

void code_reading_free(struct code_reading *result)
{
	vec_free(&result->passes);
	arena_free(&result->arena);
}
