/* Finds the sites of a uprobe, and refuses those that would harm the program or mislead. */
#include <inttypes.h>

#include "base/limits.h"
#include "lookup/target.h"
#include "object/user/file_object.h"
#include "object/user/go_code.h"
#include "probe/finder.h"
#include "probe/markers.h"
#include "probe/probed_file.h"

/* These keep their return address for later, when the kernel has forgotten the call. */
#define RETURNING_TWICE "setjmp sigsetjmp getcontext swapcontext"

struct user_probe {
	const struct probe_text *text;
	struct probe *probe;
	const struct notifier *notifier;
	struct arena arena;

	struct lookup_target *target;
	struct loaded_objects objects; /* only the file */
	const struct source_roles *roles;
	struct user_code code;
	struct code_places places;
};

static void user_probe_free(struct user_probe *user)
{
	vec_free(&user->places.list);
	disassembler_destroyp(&user->code.disassembler);
	vec_free(&user->objects.list);
	target_close(user->target);
	arena_free(&user->arena);
}

static struct error *check_file(const struct file *file, const struct elf_file *elf)
{
	char magic[SELFMAG];

	if (!is_same_file(&file->status, &elf->status) ||
	    !is_same_version(&file->status, &elf->status))
		return error_new(ERROR_BAD_INPUT, "%s has no code, or changed while it was read",
				 file->path);
	TRY(file_read_at(file, 0, magic, sizeof(magic)));
	if (memcmp(magic, ELFMAG, SELFMAG) != 0 || !arch_can_run(arch_of_this_machine(), elf->arch))
		return error_new(ERROR_BAD_INPUT, "%s is not a file that this machine runs",
				 file->path);
	return NULL;
}

static struct error *open_program(const struct probe_lookup *lookup, struct user_probe *user)
{
	struct session_options options = lookup->session;
	struct user_code *code = &user->code;
	struct probed_path found;

	TRY(probed_file_find(user->text->path, lookup->pid, &user->arena, &found));
	TRY(file_open(found.root, found.path, &user->probe->file));
	options.search.symfs = found.root;
	TRY(target_open_file(found.path, &options, &user->target));
	TRY(lookup_objects(target_scope(user->target), MODE_USER, &user->objects));
	*code = (struct user_code){ &user->probe->file,
				    .object = target_scope(user->target)->file };
	if (code->object->identity.kind != OBJECT_FILE)
		return error_new(ERROR_USAGE, "%s is a module, and takes kprobe:MODULE:FUNCTION",
				 found.path);
	TRY(file_object_sources(code->object, NEED_SYMBOLS, &user->roles));
	if (!user->roles->code)
		return error_new(ERROR_BAD_INPUT, "%s is not a program or library with code",
				 found.path);
	code->elf = user->roles->code->elf;
	TRY(check_file(code->file, code->elf));

	struct error *error = disassembler_create(&(struct disasm_options){ code->elf->arch },
						  &code->disassembler);

	return code->elf->arch == ARCH_ARM64 ? error_tolerate(error) : error;
}

/* A number is a file offset. Where that is not in the code, it may be an address as nm shows it. */
static struct error *add_number(struct user_probe *user, uint64_t number)
{
	struct file_offset offset = FILE_OFFSET(number);
	struct segment segment;

	TRY(object_segment_of(user->code.object, LINK_ADDR(number), &segment));
	if (segment.size && !user_code_covers(&user->code, offset))
		offset = link_to_offset(&segment, LINK_ADDR(number));
	return code_places_add(&user->places, user->objects.list.items, offset);
}

static struct error *find_places(struct user_probe *user, const struct probe_location *location)
{
	if (!location->name.typed && !location->line)
		return add_number(user, location->offset);
	if (!location->line)
		TRY(code_places_add_symbols(&user->places, user->objects.list.items, location));
	return location->has_offset
		       ? NULL
		       : code_places_add_dwarf(&user->places, user->objects.list.items, location);
}

/* An IFUNC's own code runs once, to choose among versions for different CPUs. */
static struct error *follow_ifunc(struct user_probe *user, struct code_place *resolver)
{
	AUTO(function_survey_free) struct function_survey survey = { 0 };

	TRY(user_code_survey(&user->code, &resolver->function, &survey));
	if (!survey.pointers.list.count)
		return error_new(ERROR_UNSUPPORTED,
				 "it is an IFUNC, and its code does not show what it chooses from; "
				 "probe the version that a profile names");
	*resolver = user->places.list.items[--user->places.list.count];
	vec_for_each(version, &survey.pointers.list)
		TRY(code_places_add(&user->places, user->objects.list.items, *version));
	notify(user->notifier, NOTICE_NOTE,
	       "%.*s is an IFUNC; probing all its versions, which other functions may share",
	       SLICE_ARGS(user->text->whole));
	return NULL;
}

static struct error *see_typed_symbol(struct user_probe *user, const struct elf_symbol *symbol,
				      const struct probe_location *location)
{
	enum name_fit fit = NAME_DIFFERS;
	struct segment segment;

	TRY(object_segment_of(user->code.object, LINK_ADDR(symbol->value), &segment));

	struct file_offset start = link_to_offset(&segment, LINK_ADDR(symbol->value));

	if (!segment.size || !user_code_covers(&user->code, start))
		return NULL;
	if (symbol->type == STT_GNU_IFUNC && location->name.typed && !location->has_offset)
		TRY(name_pattern_fit(&location->name, symbol->name, &fit));
	vec_for_each(place, &user->places.list) {
		if (symbol->type == STT_OBJECT && place->offset.value - start.value < symbol->size)
			return error_new(ERROR_USAGE, "%s is data, and no code", symbol->name);
		if (fit && place->offset.value == start.value)
			return follow_ifunc(user, place);
	}
	return NULL;
}

static struct elf_symbols fullest_symbols(const struct user_probe *user)
{
	const struct user_source *named = user->roles->symbols;
	struct elf_symbols full = elf_file_symbols(named ? named->elf : user->code.elf, SHT_SYMTAB);

	return full.count ? full : elf_file_symbols(user->code.elf, SHT_DYNSYM);
}

/* The tables that name samples take all that lies in code for a plain function. */
static struct error *check_types(struct user_probe *user, const struct probe_location *location)
{
	struct elf_symbols symbols = fullest_symbols(user);

	for (size_t i = 1; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);

		if (symbol.type == STT_GNU_IFUNC || symbol.type == STT_OBJECT)
			TRY(see_typed_symbol(user, &symbol, location));
	}
	return NULL;
}

static struct error *add_site(struct user_probe *user, struct file_offset offset)
{
	return vec_push(&user->probe->sites, (struct probe_site){ .offset = offset.value });
}

static struct error *warn_of_folding(const struct user_probe *user, const struct code_place *place)
{
	AUTO(vec_free) struct source_lines others = { 0 };

	TRY(object_folded_at(user->code.object, (struct place){ place->offset }, &others));
	if (others.levels.count)
		notify(user->notifier, NOTICE_WARNING,
		       "%.*s also counts the functions that were folded into one with it",
		       SLICE_ARGS(user->text->whole));
	return NULL;
}

static struct error *add_entry(struct user_probe *user, const struct code_place *place,
			       bool is_of_calls)
{
	AUTO(function_survey_free) struct function_survey survey = { 0 };

	if (!is_of_calls || place->is_inlined)
		return add_site(user, place->offset);
	TRY(warn_of_folding(user, place));
	TRY(user_code_survey(&user->code, &place->function, &survey));
	if (survey.after_stack_check.value)
		return add_site(user, survey.after_stack_check);
	if (survey.loops_to_start)
		notify(user->notifier, NOTICE_WARNING,
		       "%.*s counts more than calls, since the function loops to its first "
		       "instruction",
		       SLICE_ARGS(user->text->whole));
	return add_site(user, place->offset);
}

static struct error *check_can_return(const struct user_probe *user, const struct code_place *place)
{
	struct slice name = slice_trim(slice_of(place->function.name ?: ""), "_", "");
	struct link_addr entry = LINK_ADDR(user->code.elf->header.e_entry);
	struct segment segment;
	struct go_code *go;

	TRY(go_code_get(user->roles->tables, &go));
	if (go)
		return error_new(
			ERROR_UNSUPPORTED,
			"Go moves and walks its stacks, and would crash on the return address "
			"that a uretprobe puts there; probe the FILE:LINE of a return");
	if (slice_is_among(slice_cut(&name, '@'), RETURNING_TWICE))
		return error_new(
			ERROR_UNSUPPORTED,
			"it may return twice, and a uretprobe would then crash the program");
	TRY(object_segment_of(user->code.object, entry, &segment));
	if (ends_with(place->function.name ?: "", ".cold") ||
	    (entry.value && link_to_offset(&segment, entry).value == place->offset.value))
		return error_new(ERROR_USAGE, "it is not called, so it has no return address");
	return NULL;
}

static bool has_exceptions(const struct user_probe *user)
{
	struct bytes table = fullest_symbols(user).names;
	struct slice names = { (const char *)table.data, table.size };

	return slice_find(names, "__gxx_personality") || slice_find(names, "__cxa_throw") ||
	       slice_find(names, "_Unwind_RaiseException");
}

static struct error *check_cannot_throw(const struct user_probe *user,
					struct function_survey *survey)
{
	bool may_throw;

	TRY(user_code_may_throw(&user->code, survey, &may_throw));
	return may_throw
		       ? error_new(ERROR_UNSUPPORTED,
				   "it may leave by a jump, and an exception that met the return "
				   "probe would end the program; probe the function that it jumps "
				   "to, or pair two FILE:LINE probes with --span")
		       : NULL;
}

/*
 * A uretprobe replaces the return address on the stack. No unwinder gets past that, so an exception
 * ends the program, and the kernel keeps only 64 of them for a thread. Where either matters, plain
 * probes go on the return instructions, unless a function may also leave by a jump.
 */
static struct error *add_returns(struct user_probe *user, bool unwinds)
{
	AUTO(function_survey_free) struct function_survey survey = { 0 };

	vec_for_each(place, &user->places.list) {
		TRY(check_can_return(user, place));
		TRY(user_code_survey(&user->code, &place->function, &survey));
	}

	bool may_throw = (survey.makes_calls || survey.may_leave_by_jump) && has_exceptions(user);

	if ((may_throw || unwinds || survey.calls_itself) && !survey.may_leave_by_jump &&
	    survey.returns.list.count <= LIMIT_PROBE_SITES) {
		user->probe->is_on_return = false;
		vec_for_each(offset, &survey.returns.list)
			TRY(add_site(user, *offset));
		return survey.returns.list.count ? NULL
						 : error_new(ERROR_USAGE, "it never returns");
	}
	if (may_throw) {
		TRY(check_cannot_throw(user, &survey));
		notify(user->notifier, NOTICE_WARNING,
		       "%.*s: no throw was found below this function, but one from a callback or behind an indirect jump would end the process",
		       SLICE_ARGS(user->text->whole));
	}
	if (survey.calls_itself)
		notify(user->notifier, NOTICE_WARNING,
		       "%.*s misses the returns of calls that are nested more than 64 deep",
		       SLICE_ARGS(user->text->whole));
	vec_for_each(place, &user->places.list)
		TRY(add_site(user, place->offset));
	return NULL;
}

static struct error *add_marker(struct user_probe *user, const struct probe_location *location)
{
	if (!location->name.typed || location->has_offset || user->text->is_return)
		return error_new(ERROR_USAGE,
				 "a marker is [PROVIDER:]NAME, and has no offset, line or return");
	TRY(markers_add_sites(&user->code, location, user->probe));
	return user->probe->sites.count ? NULL : markers_explain_none(&user->code, location);
}

/* A name that is no function's may be a marker's. */
static struct error *try_marker(struct user_probe *user, const struct probe_location *location)
{
	if (location->name.typed && !location->has_offset && !user->text->is_return)
		TRY(markers_add_sites(&user->code, location, user->probe));
	return user->probe->sites.count ? NULL
					: code_places_explain_none(&user->places, &user->objects,
								   location, user->code.file->path);
}

struct error *find_user_sites(const struct probe_lookup *lookup, const struct probe_text *text,
			      struct probe *probe)
{
	AUTO(user_probe_free) struct user_probe user = { text, probe, lookup->session.notifier };
	struct probe_location location;

	TRY(probe_location_parse(text->location, &user.arena, &location));
	TRY(open_program(lookup, &user));
	if (text->kind == PROBE_MARKER || location.scope.size)
		return add_marker(&user, &location);
	user.places.wants_calls = text->is_return || lookup->wants_calls;
	TRY(find_places(&user, &location));
	if (!user.places.list.count)
		return try_marker(&user, &location);
	TRY(check_types(&user, &location));
	TRY(code_places_settle(&user.places, text, user.notifier));

	bool is_by_name = location.name.typed && !location.has_offset;

	vec_for_each(place, &user.places.list)
		TRY(user_code_check(&user.code, place, is_by_name || location.line));
	if (text->is_return)
		return add_returns(&user, lookup->unwinds);
	vec_for_each(place, &user.places.list)
		TRY(add_entry(&user, place, is_by_name));
	return NULL;
}
