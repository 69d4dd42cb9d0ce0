/*
 * Frames are first turned into bookmarks, which need no file. The old session ends before those are
 * looked up, so that no symbol table is ever in memory twice.
 */
#include "tasks/live/renewal.h"

#define NOT_INLINED UINT32_MAX

struct bookmark {
	struct object *object; /* the new session's; NULL if no map held the address */
	struct place place;
	enum cpu_mode mode;
	uint32_t level;	  /* among the calls inlined there */
	const char *name; /* NULL if it had none */

	bool was_sought;
	const struct frame *found; /* NULL if it has lost its name */
};

struct renewal {
	struct session *session;
	struct table bookmarks;	       /* by the old frame's id */
	VEC(struct bookmark *) in_use; /* for each row, its leaf's and then its stack's */
	struct arena arena;
};

static void renewal_free(struct renewal *renewal)
{
	table_free(&renewal->bookmarks);
	vec_free(&renewal->in_use);
	arena_free(&renewal->arena);
}

static struct error *make_bookmark(struct renewal *renewal, const struct frame *frame,
				   struct bookmark **result)
{
	const struct function *function = frame->function;
	const struct frame *physical = frame->physical;
	struct bookmark *bookmark = TRY_ALLOC(arena_new(&renewal->arena, struct bookmark));

	*bookmark = (struct bookmark){
		.place = frame->place,
		.mode = function->mode,
		.level = frame == physical ? NOT_INLINED : (uint32_t)(frame - physical->inlined),
	};
	/* A caller has the name and the line of its call. */
	bookmark->place.offset.value -= frame->is_return_address;
	if (function->is_named)
		bookmark->name = TRY_ALLOC(arena_strdup(&renewal->arena, function->name));
	if (function->object)
		TRY(machine_adopt_object(session_machine(renewal->session), function->object,
					 &bookmark->object));
	*result = bookmark;
	return table_add(&renewal->bookmarks, frame->id, bookmark);
}

static struct error *mark_frame(struct renewal *renewal, const struct frame *frame)
{
	struct bookmark *bookmark = table_get(&renewal->bookmarks, frame->id);

	if (!bookmark)
		TRY(make_bookmark(renewal, frame, &bookmark));
	return vec_push(&renewal->in_use, bookmark);
}

static struct error *mark_row(struct renewal *renewal, struct profile_row *row)
{
	TRY(mark_frame(renewal, row->leaf));
	for (size_t i = 0; i < row->depth; i++)
		TRY(mark_frame(renewal, row->stack[i]));
	return machine_adopt_name(session_machine(renewal->session), row->thread, &row->thread);
}

static struct error *look_up(struct session *session, struct bookmark *bookmark)
{
	static const struct scene no_maps;
	const struct frame *frame;

	bookmark->was_sought = true;
	if (bookmark->object)
		TRY(session_frame_in(session, bookmark->object, bookmark->place, &frame));
	else
		TRY(session_frame_at(session, &no_maps, bookmark->mode,
				     RUNTIME_ADDR(bookmark->place.offset.value), ANY_TIME, &frame));
	if (bookmark->level < frame->inlined_count)
		frame = &frame->inlined[bookmark->level];
	else if (bookmark->level != NOT_INLINED)
		return NULL;
	if (!bookmark->name || streq(bookmark->name, frame->function->name))
		bookmark->found = frame;
	return NULL;
}

static struct error *restore_row(struct session *session, struct bookmark **bookmarks,
				 struct profile_row *row, bool *is_whole)
{
	*is_whole = true;
	for (size_t i = 0; i <= row->depth; i++) {
		if (!bookmarks[i]->was_sought)
			TRY(look_up(session, bookmarks[i]));
		*(i ? &container_of(row, struct row_copy, row)->stack[i - 1] : &row->leaf) =
			bookmarks[i]->found;
		*is_whole &= bookmarks[i]->found != NULL;
	}
	return NULL;
}

static struct error *restore_rows(const struct renewal *renewal, struct profile *profile)
{
	size_t next = 0, kept = 0;

	vec_for_each(total, &profile->totals)
		*total = (struct weight){ 0 };
	vec_for_each(each, &profile->rows) {
		struct profile_row *row = (struct profile_row *)*each;
		bool is_whole;

		TRY(restore_row(renewal->session, &renewal->in_use.items[next], row, &is_whole));
		next += 1 + row->depth;
		if (is_whole) {
			weight_add(&profile->totals.items[row->event->index], row->weight);
			profile->rows.items[kept++] = row;
		}
	}
	profile->rows.count = kept;
	return NULL;
}

struct error *session_renew(struct session **session, struct record_source *source,
			    struct profile *profile)
{
	AUTO(renewal_free) struct renewal renewal = { 0 };

	TRY(session_create(source, session_options(*session), &renewal.session));

	struct session *old = *session;
	struct error *error =
		machine_take_over(session_machine(renewal.session), session_machine(old));

	*session = profile->session = renewal.session;
	for (size_t i = 0; !error && i < profile->rows.count; i++)
		error = mark_row(&renewal, (struct profile_row *)profile->rows.items[i]);
	session_destroy(old);
	return error ?: restore_rows(&renewal, profile);
}
