#include "profile/code/targets.h"

#include "format/demangle.h"

/* Where a target lies. `object` is NULL if it lies in no known object. */
struct target_place {
	struct object *object;
	struct place place;
	struct symbol symbol; /* has no name if no symbol holds the target */
	bool is_code;
};

static struct error *look_up(struct object *object, struct place place, struct target_place *found)
{
	*found = (struct target_place){ object, place };
	TRY(object_symbol_at(object, place, &found->symbol));
	found->is_code = found->symbol.size > 0;
	return found->is_code ? NULL : object_data_symbol_at(object, place, &found->symbol);
}

static struct error *look_up_runtime(struct object *object, struct runtime_addr address,
				     struct target_place *found)
{
	return look_up(object,
		       (struct place){ runtime_to_offset(&object->identity.mapping, address) },
		       found);
}

static struct error *look_up_link(const struct function *from, struct link_addr address,
				  struct target_place *found)
{
	struct segment segment;

	TRY(object_segment_of(from->object, address, &segment));
	if (!segment.size)
		return NULL;

	struct place place = { link_to_offset(&segment, address) };

	TRY(object_version(from->object, place.offset, ANY_TIME, &place.version));
	TRY(look_up(from->object, place, found));
	if (!found->symbol.name && from->object->identity.kind == OBJECT_JIT)
		found->object = NULL;
	return NULL;
}

static struct error *list_loaded(struct target_finder *finder)
{
	struct catalog *catalog = session_catalog(finder->session);

	LOCK(&catalog->lock);
	vec_for_each(object, &catalog->objects) {
		const struct mapping *map = &(*object)->identity.mapping;

		if (object_is_in_kernel(*object) && (*object)->identity.kind != OBJECT_KERNEL &&
		    map->size)
			TRY(intervals_add(&finder->loaded, map->start.value, map->size, *object));
	}
	finder->knows_loaded = true;
	return intervals_finish(&finder->loaded);
}

/* A listing has no time, so an address that different objects held in turn belongs to none. */
static struct object *kernel_object_at(const struct target_finder *finder,
				       const struct system *system, struct runtime_addr address)
{
	struct object *holder = NULL;

	for (const struct interval *each = NULL;
	     (each = intervals_next(&finder->loaded, address.value, address.value, each));) {
		struct object *object = each->item;

		if (object->system != system)
			continue;
		if (holder && (!streq(holder->identity.path, object->identity.path) ||
			       holder->identity.mapping.start.value != each->first))
			return NULL;
		holder = holder ?: object;
	}
	return holder ?: system->kernel;
}

static struct error *look_up_in_kernel(struct target_finder *finder, struct object *from,
				       struct runtime_addr address, struct target_place *found)
{
	TRY(look_up_runtime(from, address, found));
	if (found->symbol.name)
		return NULL;
	if (!finder->knows_loaded)
		TRY(list_loaded(finder));

	struct object *holder = kernel_object_at(finder, from->system, address);
	bool is_inside = holder && mapping_has_address(&holder->identity.mapping, address);

	if (holder && holder != from)
		TRY(look_up_runtime(holder, address, found));
	if (holder && !found->symbol.name && !is_inside)
		TRY(object_covers(holder, found->place.offset, &is_inside));
	if (!found->symbol.name && !is_inside)
		found->object = NULL;
	return NULL;
}

/* A relocation that could not be applied leaves a target that means nothing. */
static bool is_unrelocated(const struct function_code *code, const struct instruction *instruction)
{
	const uint8_t *flags = code->relocated + (instruction->address - code->address);

	return code->read.section && memchr(flags, 1, instruction->size);
}

static struct runtime_addr runtime_target(const struct function_code *code,
					  const struct instruction *instruction)
{
	return RUNTIME_ADDR(function_runtime_address(code->function).value + instruction->target -
			    code->address);
}

/* KASLR moves code but no per-CPU variable, so a target in vmlinux needs no slide. */
static struct error *look_up_per_cpu(const struct function_code *code,
				     const struct instruction *instruction,
				     struct target_place *found)
{
	struct object *kernel = code->function->object->system->kernel;
	bool is_vmlinux = code->read.source == CODE_FILE && !code->read.section;
	uint64_t offset =
		is_vmlinux ? instruction->target : runtime_target(code, instruction).value;

	if (!kernel)
		return NULL;
	TRY(object_per_cpu_symbol_at(kernel, offset, &found->symbol));
	found->place.offset = FILE_OFFSET(offset);
	found->object = found->symbol.name ? kernel : NULL;
	return NULL;
}

static struct error *locate(struct target_finder *finder, const struct function_code *code,
			    const struct instruction *instruction, struct target_place *found)
{
	const struct function *from = code->function;

	if (!object_is_in_kernel(from->object))
		return look_up_link(from, LINK_ADDR(instruction->target), found);
	TRY(look_up_in_kernel(finder, from->object, runtime_target(code, instruction), found));
	if (!found->object && instruction->is_target_data)
		TRY(look_up_per_cpu(code, instruction, found));
	return NULL;
}

static void put_offset(struct text *text, uint64_t offset)
{
	if (offset) {
		text_puts(text, "+0x");
		text_put_hex(text, offset, 0);
	}
}

/*
 * A target in no symbol is named by its object, since the symbol before it would be a wrong name.
 */
static void put_name(struct target_finder *finder, const struct target_place *found,
		     const struct instruction *instruction)
{
	const struct resolve_options *options = &session_options(finder->session)->resolve;
	struct text *name = &finder->scratch;

	if (!found->symbol.name) {
		const struct mapping *mapping = &found->object->identity.mapping;

		text_puts(name, found->object->short_name);
		put_offset(name, object_is_in_kernel(found->object)
					 ? found->place.offset.value - mapping->offset.value
					 : instruction->target);
		return;
	}
	if (options->no_demangle)
		text_put_safe(name, found->symbol.name);
	else
		text_put_demangled(name, found->symbol.name, options->parameters);
	text_puts(name, found->symbol.is_plt ? "@plt" : "");
	put_offset(name, found->place.offset.value - found->symbol.offset.value);
}

/* Leaves the name, if there is one, in the finder's scratch text. */
static struct error *name_target(struct target_finder *finder, const struct function_code *code,
				 const struct instruction *instruction, struct code_target *target)
{
	const struct function *from = code->function;
	uint64_t position = instruction->target - code->address;
	struct target_place found = { 0 };
	const struct frame *frame;

	if (position < from->symbol.size) {
		found = (struct target_place){ from->object, function_place(from, position),
					       from->symbol };
		target->function = instruction->flow == FLOW_CALL && !position ? from : NULL;
	} else {
		TRY(locate(finder, code, instruction, &found));
	}
	if (!found.object)
		return NULL;
	if (found.is_code && !instruction->is_target_data) {
		TRY(session_frame_in(finder->session, found.object, found.place, &frame));
		target->function = frame->function;
	}
	target->is_symbol = found.symbol.name;
	put_name(finder, &found, instruction);
	return NULL;
}

/* Where nothing recorded the place of a module's variable, its file still has the name. */
static struct error *name_by_relocation(struct target_finder *finder,
					const struct function_code *code,
					const struct instruction *instruction)
{
	const struct function *from = code->function;
	struct reference reference;

	TRY(object_reference_at(from->object,
				function_place(from, instruction->address - code->address),
				instruction->size, &reference));
	if (!reference.name)
		return NULL;
	finder->scratch.size = 0;
	text_put_safe(&finder->scratch, reference.name);
	put_offset(&finder->scratch, reference.offset);
	return NULL;
}

/*
 * A module's file is listed by offsets, which say nothing about places outside the function. Those
 * get their runtime address, or "?" if the instruction could not be linked.
 */
static void put_instruction(struct text *text, const struct function_code *code,
			    const struct instruction *instruction)
{
	const char *last_word = strrchr(instruction->text, ' ');
	bool is_inside = instruction->target - code->address < code->function->symbol.size;
	bool is_linked = !is_unrelocated(code, instruction);

	if (!code->read.section || !instruction->has_target || (is_inside && is_linked) ||
	    !last_word) {
		text_puts(text, instruction->text);
		return;
	}
	text_put(text, instruction->text, (size_t)(last_word + 1 - instruction->text));
	if (is_linked)
		text_put_hex(text, runtime_target(code, instruction).value, 0);
	else
		text_put_char(text, '?');
}

struct error *find_code_target(struct target_finder *finder, const struct function_code *code,
			       const struct instruction *instruction, struct arena *arena,
			       struct code_target *target, const char **text)
{
	struct text *scratch = &finder->scratch;

	*target = (struct code_target){ 0 };
	scratch->size = 0;
	if (instruction->has_target && !is_unrelocated(code, instruction))
		TRY(name_target(finder, code, instruction, target));
	if (instruction->has_target && !target->is_symbol &&
	    (instruction->is_target_data || is_unrelocated(code, instruction)))
		TRY(name_by_relocation(finder, code, instruction));
	if (scratch->size)
		target->name = TRY_ALLOC(arena_string(arena, scratch->data, scratch->size));

	scratch->size = 0;
	put_instruction(scratch, code, instruction);
	if (target->name) {
		text_puts(scratch, " <");
		text_puts(scratch, target->name);
		text_put_char(scratch, '>');
	}
	TRY(text_error(scratch));
	*text = TRY_ALLOC(arena_string(arena, scratch->data, scratch->size));
	return NULL;
}

void target_finder_free(struct target_finder *finder)
{
	vec_free(&finder->loaded.list);
	text_free(&finder->scratch);
}
