/*
 * Frames are first turned into bookmarks, which need no file. The old session ends before those are
 * looked up, so that no symbol table is ever in memory twice.
 */
#include "record/live/renewal.h"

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
	VEC(struct bookmark *) in_use; /* for each stack, its leaf's and then its frames' */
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

static struct error *mark_all(struct renewal *renewal, struct profile *profile)
{
	vec_for_each(context, &profile->store.contexts)
		TRY(machine_adopt_name(session_machine(renewal->session), (*context)->thread,
				       &(*context)->thread));
	stack_set_for_each(stack, &profile->store.stacks) {
		if (!(*stack)->leaf)
			continue;
		TRY(mark_frame(renewal, (*stack)->leaf));
		for (size_t i = 0; i < (*stack)->depth; i++)
			TRY(mark_frame(renewal, stack_frame(profile, *stack, i)));
	}
	return NULL;
}

static struct error *look_up(struct session *session, struct bookmark *bookmark)
{
	static const struct thread_context no_maps;
	const struct frame *frame;

	bookmark->was_sought = true;
	if (bookmark->object)
		TRY(session_frame_in(session, bookmark->object, bookmark->place, &frame));
	else
		TRY(session_frame_at(session, &no_maps, bookmark->mode,
				     RUNTIME_ADDR(bookmark->place.offset.value), ANY_TIME, &frame));
	frame = frame_less_hidden(frame) ?: frame;
	if (bookmark->level < frame->inlined_count)
		frame = &frame->inlined[bookmark->level];
	else if (bookmark->level != NOT_INLINED)
		return NULL;
	if (!bookmark->name || streq(bookmark->name, frame->function->name))
		bookmark->found = frame;
	return NULL;
}

/* Leaves it without a leaf or frames if any of its frames is lost. */
static struct error *restore_stack(struct session *session, struct bookmark **bookmarks,
				   struct row_stack *stack)
{
	for (size_t i = 0; i <= stack->depth; i++)
		if (!bookmarks[i]->was_sought)
			TRY(look_up(session, bookmarks[i]));
	stack->leaf = bookmarks[0]->found;
	for (size_t i = 0; i < stack->depth; i++) {
		if (bookmarks[1 + i]->found)
			stack->frame_ids[i] = bookmarks[1 + i]->found->id;
		else
			stack->leaf = NULL;
	}
	stack->depth = stack->leaf ? stack->depth : 0;
	return NULL;
}

static bool was_restored(const struct profile_row *row)
{
	return row->stack->leaf;
}

static struct error *restore_all(const struct renewal *renewal, struct profile *profile)
{
	size_t next = 0;

	stack_set_for_each(stack, &profile->store.stacks) {
		if (!(*stack)->leaf)
			continue;

		struct bookmark **bookmarks = &renewal->in_use.items[next];

		next += 1 + (size_t)(*stack)->depth;
		TRY(restore_stack(renewal->session, bookmarks, *stack));
	}
	profile_keep_rows(profile, was_restored);
	return profile_add_up(profile);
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
	error = error ?: session_take_over_trackers(renewal.session, old);
	if (!error)
		error = mark_all(&renewal, profile);
	session_destroy(old);
	return error ?: restore_all(&renewal, profile);
}
