#include "resolve/frame_store.h"

#include <assert.h>

struct stored_function {
	const struct frame *whole; /* under `merges_addresses`: the frame for all of it */
	struct file_offset start;
	struct function_matches matches;
	struct function function;
};

/* A frame in the making. All that is slow to get is gathered here before the lock is taken. */
struct frame_draft {
	const struct frame_set *set;
	struct place place;
	struct address_facts facts;
	struct segment segment;
	const struct stored_function *function; /* NULL if it is new too */
	bool is_whole_function;
	struct key_range stretch; /* the offsets that share the frame, or zeroed */
	struct text inlined_names, function_name;
	struct address_matches matches;
};

static void draft_free(struct frame_draft *draft)
{
	address_facts_free(&draft->facts);
	text_free(&draft->inlined_names);
	text_free(&draft->function_name);
	vec_free(&draft->matches.by_level);
}

static uint64_t function_key(const struct frame_draft *draft)
{
	return hash_add(hash_pointer(draft->facts.symbol.version, draft->set->object),
			address_facts_start(&draft->facts, draft->place).value);
}

static bool same_symbol(const struct symbol *a, const struct symbol *b)
{
	return a->offset.value == b->offset.value && a->version == b->version &&
	       a->is_plt == b->is_plt &&
	       (a->name == b->name || (a->name && b->name && streq(a->name, b->name)));
}

/* An address in no map is a function by itself. */
static bool may_share_function(const struct frame_store *store, const struct frame_draft *draft)
{
	return draft->set->object || store->options->merges_unknown;
}

/* Finds a function by its symbol and not by its name, so that a name is demangled once. */
static const struct stored_function *find_function(const struct frame_store *store,
						   const struct frame_draft *draft)
{
	const struct stored_function *stored;

	if (!may_share_function(store, draft))
		return NULL;
	shared_table_for_each_match(stored, &store->functions, function_key(draft))
		if (stored->function.object == draft->set->object &&
		    stored->function.mode == draft->set->mode &&
		    stored->start.value == address_facts_start(&draft->facts, draft->place).value &&
		    same_symbol(&stored->function.symbol, &draft->facts.symbol))
			break;
	return stored;
}

/* Names are matched without parameters, so that -v keeps the same samples. */
static struct error *match_patterns(struct frame_draft *draft, const struct frame_store *store)
{
	const struct resolve_options plain = { .no_demangle = store->options->no_demangle };
	const struct address_facts *facts = &draft->facts;
	AUTO(text_free) struct text name = { 0 }, inlined_names = { 0 };

	if (!draft->function && facts->symbol.name)
		put_function_name(&name, facts, draft->place, &plain);
	put_inlined_names(&inlined_names, facts, &plain);
	TRY(text_error(&name) ?: text_error(&inlined_names));
	if (draft->function)
		draft->matches.function = draft->function->matches;
	else
		TRY(stack_filter_match_function(store->filter, draft->set->object, name.data,
						&draft->matches.function));
	return stack_filter_match_levels(store->filter, facts, inlined_names.data, &draft->matches);
}

static struct error *prepare(struct frame_draft *draft, const struct frame_store *store)
{
	const struct resolve_options *options = store->options;
	struct object *object = draft->set->object;
	struct address_facts *facts = &draft->facts;

	if (object)
		TRY(address_facts_gather(facts, object, draft->place, draft->set->role,
					 options->lines || options->inlines || store->filter));
	draft->is_whole_function = options->merges_addresses && !options->lines &&
				   draft->set->role != ADDRESS_ASKED && !facts->inlined_count &&
				   facts->symbol.version == draft->place.version;
	if (object && !draft->is_whole_function)
		TRY(object_segment_at(object, draft->place.offset, &draft->segment));
	if (object && draft->is_whole_function)
		TRY(frame_set_find_stretch(draft->set, draft->place.offset, &facts->symbol,
					   &draft->stretch));
	/* All of an object's addresses that lie in no function share the frame of offset 0. */
	if (options->merges_unknown && draft->is_whole_function && !facts->symbol.name &&
	    !facts->symbol.size)
		draft->place.offset = FILE_OFFSET(0);
	draft->function = find_function(store, draft);
	if (!draft->function)
		put_function_name(&draft->function_name, facts, draft->place, options);
	if (store->filter)
		TRY(match_patterns(draft, store));
	if (options->inlines || has_pattern(draft->matches.any, PATTERN_HIDE))
		put_inlined_names(&draft->inlined_names, facts, options);
	return text_error(&draft->function_name) ?: text_error(&draft->inlined_names);
}

static struct error *number_frame(struct frame_store *store, struct frame *frame)
{
	frame->id = (uint32_t)store->frames_by_id.list.count;
	return vec_push(&store->frames_by_id.list, frame);
}

static struct error *add_frame(struct frame_store *store, const struct function *function,
			       struct place place, struct frame **result)
{
	struct frame *frame = TRY_ALLOC(arena_new(&store->arena, struct frame));

	frame->function = function;
	frame->is_named = function->is_named;
	frame->physical = frame;
	frame->place = place;
	frame->link = LINK_ADDR(place.offset.value);
	*result = frame;
	return number_frame(store, frame);
}

static struct error *number_function(struct frame_store *store, struct function *function)
{
	function->id = (uint32_t)store->functions_by_id.count;
	return vec_push(&store->functions_by_id, function);
}

static struct error *add_function(struct frame_store *store, struct frame_draft *draft)
{
	struct stored_function *stored =
		TRY_ALLOC(arena_new(&store->arena, struct stored_function));
	const struct symbol *symbol = &draft->facts.symbol;
	struct frame *whole = NULL;

	stored->start = address_facts_start(&draft->facts, draft->place);
	stored->matches = draft->matches.function;
	stored->function = (struct function){
		.name = TRY_ALLOC(arena_strdup(&store->arena, draft->function_name.data)),
		.object = draft->set->object,
		.is_named = symbol->name,
		.mode = draft->set->mode,
		.symbol = *symbol,
	};
	TRY(number_function(store, &stored->function));
	if (store->options->merges_addresses)
		TRY(add_frame(store, &stored->function,
			      (struct place){ stored->start, symbol->version }, &whole));
	stored->whole = whole;
	draft->function = stored;
	if (!may_share_function(store, draft))
		return NULL;
	return shared_table_add(&store->functions, function_key(draft), stored);
}

static struct error *intern_inlined(struct frame_store *store, struct function wanted,
				    const struct function **result)
{
	uint64_t hash = hash_pointer(hash_string(wanted.name), wanted.object);

	table_for_each_match(*result, &store->inlined_functions, hash)
		if ((*result)->object == wanted.object && (*result)->mode == wanted.mode &&
		    (*result)->is_lifted == wanted.is_lifted && streq((*result)->name, wanted.name))
			return NULL;
	wanted.name = TRY_ALLOC(arena_strdup(&store->arena, wanted.name));

	struct function *added = TRY_ALLOC(arena_copy(&store->arena, &wanted, sizeof(wanted)));

	*result = added;
	TRY(number_function(store, added));
	return table_add(&store->inlined_functions, hash, *result);
}

static struct error *set_line(struct frame_store *store, struct frame *frame,
			      const struct source_line *line)
{
	assert(frame->id >= store->published_count);
	frame->file = line->file;
	frame->line = line->line;
	if (line->file && !string_is_safe(line->file))
		frame->file = TRY_ALLOC(arena_strdup_safe(&store->arena, line->file));
	return NULL;
}

/* Which levels of an address a frame is made of. */
struct level_choice {
	const struct frame_draft *draft;
	bool skips_hidden;
	size_t innermost, outermost;
};

static bool is_skipped(const struct level_choice *choice, size_t level)
{
	return choice->skips_hidden &&
	       has_pattern(choice->draft->matches.by_level.items[level], PATTERN_HIDE);
}

static struct function inlined_function(const struct frame_draft *draft, size_t level,
					const char *name)
{
	return (struct function){
		.name = name,
		.object = draft->set->object,
		.is_named = draft->facts.lines.levels.items[level].function,
		.is_inlined = true,
		.mode = draft->set->mode,
	};
}

static struct error *add_inlined_frames(struct frame_store *store,
					const struct level_choice *choice, struct frame *physical)
{
	const struct frame_draft *draft = choice->draft;
	struct frame *frames = TRY_ALLOC(
		arena_array(&store->arena, choice->outermost - choice->innermost, sizeof(*frames)));
	struct frame *next = frames;
	const char *name = draft->inlined_names.data;

	for (size_t level = 0; level < choice->outermost; level++, name += strlen(name) + 1) {
		if (is_skipped(choice, level))
			continue;
		*next = *physical;
		TRY(number_frame(store, next));
		TRY(intern_inlined(store, inlined_function(draft, level, name), &next->function));
		next->is_named = next->function->is_named;
		TRY(set_line(store, next++, &draft->facts.lines.levels.items[level]));
	}
	assert(physical->id >= store->published_count);
	physical->inlined = frames;
	physical->inlined_count = (uint16_t)(next - frames);
	return NULL;
}

/* Finds the function that an inlined call becomes when all that it was inlined into is hidden. */
static struct error *lift(struct frame_store *store, const struct frame_draft *draft, size_t level,
			  const struct function **result)
{
	struct function lifted = inlined_function(draft, level, draft->inlined_names.data);

	while (level--)
		lifted.name += strlen(lifted.name) + 1;
	lifted.is_inlined = false;
	lifted.is_lifted = true;
	return intern_inlined(store, lifted, result);
}

/* With `skips_hidden` it makes what --hide leaves of the frame, and yields NULL for nothing. */
static struct error *add_exact_frame(struct frame_store *store, const struct frame_draft *draft,
				     bool skips_hidden, struct frame **result)
{
	const struct resolve_options *options = store->options;
	const struct address_facts *facts = &draft->facts;
	const struct function *function = &draft->function->function;
	struct level_choice choice = { draft, skips_hidden, .outermost = facts->inlined_count };
	struct frame *frame;

	*result = NULL;
	while (is_skipped(&choice, choice.innermost))
		if (choice.innermost++ == choice.outermost)
			return NULL;
	while (is_skipped(&choice, choice.outermost))
		choice.outermost--;
	if (choice.outermost < facts->inlined_count)
		TRY(lift(store, draft, choice.outermost, &function));
	TRY(add_frame(store, function, draft->place, &frame));
	frame->link = offset_to_link(&draft->segment, draft->place.offset);
	frame->has_link = draft->segment.size;
	if (!function->is_lifted)
		frame->function_offset = draft->place.offset.value - draft->function->start.value;
	frame->is_return_address = facts->is_return_address;
	*result = frame;

	/* Without its inlined frames, a frame has the line of the instruction itself. */
	size_t own_level = options->inlines ? choice.outermost : choice.innermost;

	if (facts->lines.levels.count && (options->lines || options->inlines))
		TRY(set_line(store, frame, &facts->lines.levels.items[own_level]));
	return own_level > choice.innermost ? add_inlined_frames(store, &choice, frame) : NULL;
}

static struct error *add_matched_frame(struct frame_store *store, const struct frame_draft *draft,
				       const struct frame **result)
{
	struct frame *frame, *remainder = NULL;

	TRY(add_exact_frame(store, draft, false, &frame));
	if (has_pattern(draft->matches.any, PATTERN_HIDE))
		TRY(add_exact_frame(store, draft, true, &remainder));
	frame->matches = (uint8_t)draft->matches.any;
	frame->remainder = remainder;
	*result = frame;
	return NULL;
}

struct error *frame_store_get(struct frame_store *store, struct frame_set *set, struct place place,
			      const struct frame **frame)
{
	if ((*frame = frame_set_get(set, place)))
		return NULL;

	AUTO(draft_free) struct frame_draft draft = { set, place };

	if (!set->object && store->options->merges_unknown) {
		draft.stretch = shared_table_grain(&set->stretches, place.offset.value);
		draft.place.offset = FILE_OFFSET(0);
	}
	TRY(prepare(&draft, store));

	/* Another thread may have made the same frame meanwhile. */
	LOCK(&store->lock);
	if ((*frame = frame_set_get(set, place)))
		return NULL;
	if (!draft.function && !(draft.function = find_function(store, &draft)))
		TRY(add_function(store, &draft));
	if (draft.is_whole_function)
		*frame = draft.function->whole;
	else
		TRY(add_matched_frame(store, &draft, frame));
	store->published_count = store->frames_by_id.list.count;
	return frame_set_add(set, place, draft.stretch, *frame);
}

static struct frame_set *find_set(const struct frame_store *store, uint64_t key)
{
	return (struct frame_set *)shared_table_get(&store->sets, key);
}

struct error *frame_store_set(struct frame_store *store, struct object *object, enum cpu_mode mode,
			      enum address_role role, struct frame_set **set)
{
	/* Where the role makes no difference, the samples' own frames serve. */
	if (!object || (role == ADDRESS_ASKED && !store->options->merges_addresses))
		role = ADDRESS_EXACT;

	uint64_t key = (uint64_t)(object ? object->index + 1 : 0) << 16 | mode << 8 | role;

	if ((*set = find_set(store, key)))
		return NULL;

	LOCK(&store->lock);
	if ((*set = find_set(store, key)))
		return NULL;
	*set = TRY_ALLOC(arena_new(&store->arena, struct frame_set));
	frame_set_init(*set, object, mode, role, store->options);
	(*set)->older = store->newest_set;
	store->newest_set = *set;
	return shared_table_add(&store->sets, key, *set);
}

struct error *frame_store_at(struct frame_store *store, const struct thread_context *context,
			     enum cpu_mode mode, enum address_role role,
			     struct runtime_addr address, uint64_t time, const struct frame **frame)
{
	struct mapped_address location;
	struct frame_set *set;
	struct place place;

	TRY(thread_context_locate(context, mode, address, &location));
	TRY(frame_store_set(store, location.object, location.mode, role, &set));
	TRY(frame_set_place(set, location.offset, time, &place));
	return frame_store_get(store, set, place, frame);
}

struct error *frame_store_absent(struct frame_store *store, const struct frame **result)
{
	LOCK(&store->lock);
	if (!store->absent) {
		struct function *function = TRY_ALLOC(arena_new(&store->arena, struct function));

		*function = (struct function){ "[no stack]", .is_absent = true };
		TRY(number_function(store, function));
		TRY(add_frame(store, function, (struct place){ 0 }, &store->absent));
		store->published_count = store->frames_by_id.list.count;
	}
	*result = store->absent;
	return NULL;
}

void frame_store_free(struct frame_store *store)
{
	for (struct frame_set *set = store->newest_set; set; set = set->older)
		frame_set_free(set);
	shared_table_free(&store->sets);
	shared_table_free(&store->functions);
	table_free(&store->inlined_functions);
	vec_free(&store->functions_by_id);
	vec_free(&store->frames_by_id);
	arena_free(&store->arena);
}
