#include "record/sampled_objects.h"

#include "base/limits.h"

struct object_marks {
	VEC(bool) by_index;
};

struct object_marker {
	struct consumer consumer;
	struct object_marks of_worker[LIMIT_JOBS];
};

static struct error *mark(struct object_marks *marks, const struct frame *frame)
{
	const struct object *object = frame_object(frame);

	if (!object)
		return NULL;
	if (object->index >= marks->by_index.count)
		TRY(vec_resize(&marks->by_index, object->index + 1));
	marks->by_index.items[object->index] = true;
	return NULL;
}

static struct error *mark_sample(struct consumer *consumer, const struct worker *worker,
				 const struct resolved_sample *sample)
{
	struct object_marks *marks =
		&container_of(consumer, struct object_marker, consumer)->of_worker[worker->number];

	for (size_t i = 0; i < sample->depth; i++)
		TRY(mark(marks, sample->stack[i].frame));
	for (size_t i = 0; i < 2 * sample->branch_count; i++)
		TRY(mark(marks, sample->branch_ends[i].frame));
	return mark(marks, sample->leaf);
}

static bool is_marked(const struct object_marker *marker, unsigned workers, size_t index)
{
	for (const struct object_marks *marks = marker->of_worker; workers--; marks++)
		if (index < marks->by_index.count && marks->by_index.items[index])
			return true;
	return false;
}

static void marker_free(struct object_marker *marker)
{
	for (size_t i = 0; i < ARRAY_SIZE(marker->of_worker); i++)
		vec_free(&marker->of_worker[i].by_index);
}

struct error *find_sampled_objects(struct session *session, struct object_list *list)
{
	AUTO(marker_free) struct object_marker marker = { .consumer.sample = mark_sample };

	TRY(session_run(session, &marker.consumer));
	vec_for_each(object, &session_catalog(session)->objects)
		if (is_marked(&marker, session_jobs(session), (*object)->index))
			TRY(vec_push(&list->objects, *object));
	return NULL;
}

static int compare_paths(const struct object *a, const struct object *b)
{
	if (a->system != b->system)
		return COMPARE(a->system->guest_pid, b->system->guest_pid);
	if (a->identity.is_32_bit != b->identity.is_32_bit)
		return COMPARE(a->identity.is_32_bit, b->identity.is_32_bit);
	return strcmp(a->identity.path, b->identity.path);
}

static int compare_objects(const void *first, const void *second)
{
	const struct object *a = *(struct object *const *)first,
			    *b = *(struct object *const *)second;
	int order = compare_paths(a, b);

	return order ?: COMPARE(a->index, b->index);
}

void object_list_sort(struct object_list *list)
{
	vec_sort(&list->objects, compare_objects);
}

bool objects_share_path(const struct object *a, const struct object *b)
{
	return compare_paths(a, b) == 0;
}

bool object_can_have_build_id(const struct object *object)
{
	enum object_kind kind = object->identity.kind;

	return kind == OBJECT_FILE || kind == OBJECT_VDSO || kind == OBJECT_KERNEL ||
	       kind == OBJECT_MODULE;
}

void object_list_free(struct object_list *list)
{
	vec_free(&list->objects);
}
