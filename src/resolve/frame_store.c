#include "resolve/frame_store.h"

#include "base/text.h"
#include "disasm/encoding.h"
#include "object/demangle.h"

/* What the object says about a place. Finding it out is slow, so it is done outside the lock. */
struct findings {
	struct symbol symbol;
	struct segment segment;
	struct source_lines lines;
	bool is_return_address;
	struct text names; /* terminated, in turn: the symbol's, then each inlined function's */
};

static void findings_free(struct findings *findings)
{
	vec_free(&findings->lines.levels);
	text_free(&findings->names);
}

static struct place place_before(struct place place)
{
	place.offset.value--;
	return place;
}

static struct error *may_follow_call(const struct frame_key *key, bool *answer)
{
	uint8_t code[CALL_MAX_SIZE];
	struct code_request request = { key->place, UINT64_MAX, CODE_BEST, code, sizeof(code) };
	struct code_origin origin;

	request.place.offset.value -= sizeof(code);
	TRY(object_read_code(key->object, &request, &origin));
	*answer = origin.size < sizeof(code) || may_end_in_call(origin.arch, code);
	return NULL;
}

/*
 * A call that never returns may end its function, so that the return address lies in what follows.
 * Only a function's own size shows that, or in the kernel the padding before the next.
 */
static struct error *find_caller(const struct frame_key *key, struct findings *found)
{
	struct symbol *symbol = &found->symbol, next;

	if (object_is_in_kernel(key->object)) {
		TRY(object_symbol_at(key->object, key->place, symbol));
		if (!symbol->name || !starts_with(symbol->name, "__pfx_"))
			return NULL;
		return object_symbol_at(key->object, place_before(key->place), symbol);
	}
	TRY(object_symbol_at(key->object, place_before(key->place), symbol));
	if (!symbol->name || symbol->is_label)
		return object_symbol_at(key->object, key->place, symbol);
	if (key->place.offset.value - symbol->offset.value < symbol->size)
		return NULL;

	/* Without frame pointers a chain also picks up pointers to functions. */
	TRY(object_symbol_at(key->object, key->place, &next));
	if (next.name)
		TRY(may_follow_call(key, &found->is_return_address));
	if (!found->is_return_address)
		*symbol = next;
	return NULL;
}

static struct error *find_symbol(const struct frame_key *key, struct findings *found)
{
	switch (key->role) {
	case ADDRESS_DATA:
		return object_data_symbol_at(key->object, key->place, &found->symbol);
	case ADDRESS_RETURN:
		return find_caller(key, found);
	default:
		return object_symbol_at(key->object, key->place, &found->symbol);
	}
}

static void put_name(struct text *names, const char *name, const struct resolve_options *options)
{
	if (options->no_demangle)
		text_put_safe(names, name);
	else
		text_put_demangled(names, name, options->parameters);
}

static size_t inlined_count(const struct findings *found, const struct resolve_options *options)
{
	return options->inlines && found->lines.levels.count ? found->lines.levels.count - 1 : 0;
}

static struct error *find_out(const struct frame_key *key, const struct resolve_options *options,
			      struct findings *found)
{
	if (key->object) {
		TRY(find_symbol(key, found));
		TRY(object_segment_at(key->object, key->place.offset, &found->segment));
	}
	if (key->object && key->role != ADDRESS_DATA && (options->lines || options->inlines))
		TRY(object_lines_at(key->object,
				    found->is_return_address ? place_before(key->place)
							     : key->place,
				    &found->lines));

	if (found->symbol.name) {
		put_name(&found->names, found->symbol.name, options);
		text_puts(&found->names, found->symbol.is_plt ? "@plt" : "");
	} else {
		struct file_offset start =
			found->symbol.size ? found->symbol.offset : key->place.offset;

		text_puts(&found->names, "0x");
		text_put_hex_digits(&found->names, start.value, 16);
	}
	text_put_char(&found->names, '\0');

	for (size_t i = 0; i < inlined_count(found, options); i++) {
		const char *name = found->lines.levels.items[i].function;

		put_name(&found->names, name ?: "[unknown]", options);
		text_put_char(&found->names, '\0');
	}
	return text_error(&found->names);
}

static bool same_function(const struct function *a, const struct function *b)
{
	return a->object == b->object && a->mode == b->mode && a->is_inlined == b->is_inlined &&
	       a->symbol.offset.value == b->symbol.offset.value &&
	       a->symbol.version == b->symbol.version && streq(a->name, b->name);
}

static struct error *add_function(struct frame_store *store, struct function function,
				  const struct function **result)
{
	function.id = store->function_count++;
	function.name = TRY_ALLOC(arena_strdup(&store->arena, function.name));
	*result = TRY_ALLOC(arena_copy(&store->arena, &function, sizeof(function)));
	return NULL;
}

static struct error *intern_function(struct frame_store *store, struct function function,
				     const struct function **result)
{
	uint64_t hash = hash_pointer(hash_string(function.name), function.object);

	hash = hash_add(hash_add(hash, function.symbol.offset.value), function.symbol.version);
	table_for_each_match(*result, &store->functions, hash)
		if (same_function(*result, &function))
			return NULL;
	TRY(add_function(store, function, result));
	return table_add(&store->functions, hash, *result);
}

static struct error *set_line(struct frame_store *store, struct frame *frame,
			      const struct source_line *line)
{
	frame->file = line->file;
	frame->line = line->line;
	if (line->file && !string_is_safe(line->file))
		frame->file = TRY_ALLOC(arena_strdup_safe(&store->arena, line->file));
	return NULL;
}

static struct error *add_inlined_frames(struct frame_store *store, const struct frame_key *key,
					struct frame *physical, const struct findings *found,
					size_t count)
{
	struct frame *frames = TRY_ALLOC(arena_array(&store->arena, count, sizeof(*frames)));
	struct function function = {
		.name = found->names.data,
		.object = key->object,
		.mode = key->mode,
		.is_inlined = true,
	};

	for (size_t i = 0; i < count; i++) {
		const struct source_line *level = &found->lines.levels.items[i];

		function.name += strlen(function.name) + 1;
		function.is_named = level->function;
		frames[i] = *physical;
		frames[i].is_named = function.is_named;
		frames[i].id = store->frame_count++;
		TRY(intern_function(store, function, &frames[i].function));
		TRY(set_line(store, &frames[i], level));
	}
	physical->inlined = frames;
	physical->inlined_count = (uint32_t)count;
	return NULL;
}

static struct error *make_frame(struct frame_store *store, const struct frame_key *key,
				const struct findings *found, struct frame *frame)
{
	const struct symbol *symbol = &found->symbol;
	size_t inlined = inlined_count(found, store->options);
	struct function function = {
		.name = found->names.data,
		.object = key->object,
		.symbol = *symbol,
		.mode = key->mode,
		.is_named = symbol->name,
	};

	*frame = (struct frame){
		.physical = frame,
		.place = key->place,
		.link = offset_to_link(&found->segment, key->place.offset),
		.id = store->frame_count++,
		.has_link = found->segment.size,
		.is_named = symbol->name,
		.is_return_address = found->is_return_address,
	};
	if (symbol->name || symbol->size)
		frame->function_offset = key->place.offset.value - symbol->offset.value;
	/* An address in no map has one frame only, so nothing else can have its function. */
	TRY(key->object ? intern_function(store, function, &frame->function)
			: add_function(store, function, &frame->function));
	if (found->lines.levels.count)
		TRY(set_line(store, frame, &found->lines.levels.items[inlined]));
	return inlined ? add_inlined_frames(store, key, frame, found, inlined) : NULL;
}

static const struct frame *find_frame(const struct frame_store *store, const struct frame_key *key)
{
	struct shared_probe probe = frame_store_probe(store, key);
	const struct stored_frame *stored;

	while ((stored = shared_probe_next(&probe)))
		if (stored_frame_is(stored, key))
			return &stored->frame;
	return NULL;
}

struct error *frame_store_get(struct frame_store *store, const struct frame_key *key,
			      const struct frame **frame)
{
	*frame = find_frame(store, key);
	if (*frame)
		return NULL;

	AUTO(findings_free)
	struct findings found = { .is_return_address = key->role == ADDRESS_RETURN };

	TRY(find_out(key, store->options, &found));

	LOCK(&store->lock);
	*frame = find_frame(store, key);
	if (*frame)
		return NULL;

	struct stored_frame *stored = TRY_ALLOC(arena_new(&store->arena, struct stored_frame));

	*stored = (struct stored_frame){ key->object, key->mode, key->role };
	*frame = &stored->frame;
	TRY(make_frame(store, key, &found, &stored->frame));
	return shared_table_add(&store->frames, frame_key_hash(key), stored);
}

void frame_store_free(struct frame_store *store)
{
	shared_table_free(&store->frames);
	table_free(&store->functions);
	arena_free(&store->arena);
}
