#include "check/kallsyms.h"

#include "base/sort.h"
#include "object/kernel/root.h"
#include "object/kernel/symbols.h"
#include "object/kernel/vmlinux.h"
#include "object/names.h"

/* A symbol of the vmlinux or of the kallsyms, at its address in the running kernel. */
struct compared_symbol {
	uint64_t address, size;
	const char *name;
	bool is_code, may_be_absent;
	bool is_paired, has_paired_alias;
};

struct compared_symbols {
	VEC(struct compared_symbol) items; /* by address, then by name */
};

struct kallsyms_comparison {
	struct kallsyms_check *check;
	struct kallsyms kallsyms;
	struct elf_file *named_vmlinux;
	struct catalog *catalog;
	struct file_search search;
	const struct elf_file *vmlinux;
	struct compared_symbols linked, listed;
};

static void comparison_free(struct kallsyms_comparison *comparison)
{
	vec_free(&comparison->linked.items);
	vec_free(&comparison->listed.items);
	file_search_free(&comparison->search);
	if (comparison->catalog)
		catalog_destroy(comparison->catalog);
	if (comparison->named_vmlinux)
		elf_file_close(comparison->named_vmlinux);
	kallsyms_free(&comparison->kallsyms);
}

static struct error *read_kallsyms(struct kallsyms_comparison *comparison,
				   const struct search_options *options)
{
	struct kallsyms_check *check = comparison->check;
	const char *root = options->host.kallsyms ? NULL : options->root;
	const char *path = options->host.kallsyms ?: "/proc/kallsyms";
	AUTO_FREE char *shown = TRY_ALLOC(path_under_root(root, path));

	check->kallsyms_path = TRY_ALLOC(arena_strdup_safe(&check->arena, shown));
	TRY(kallsyms_read(root, path, &comparison->kallsyms));
	if (comparison->kallsyms.is_restricted)
		return error_new(ERROR_UNSUPPORTED,
				 "%s: kernel.kptr_restrict hides its addresses; run as root",
				 shown);
	if (!landmarks_start(&comparison->kallsyms.landmarks))
		return error_new(ERROR_BAD_INPUT, "%s: has neither _text nor _stext", shown);
	return options->host.kallsyms ? NULL : root_kernel_build_id(root, &check->kallsyms_id);
}

/* Finds vmlinux as for a recording of this kernel. A named file is taken without being judged. */
static struct error *find_vmlinux(struct kallsyms_comparison *comparison,
				  const struct search_options *options,
				  const struct notifier *notifier)
{
	const struct kernel_landmarks *marks = &comparison->kallsyms.landmarks;
	struct identity identity = {
		.kind = OBJECT_KERNEL,
		.path = HOST_KERNEL_NAME,
		.build_id = comparison->check->kallsyms_id,
		.reference_symbol = marks->text ? "_text" : "_stext",
		.reference_address = RUNTIME_ADDR(landmarks_start(marks)),
	};
	const struct kernel_candidate *found;
	struct system *system;
	struct object *kernel;

	if (options->host.vmlinux) {
		TRY(elf_file_open(NULL, options->host.vmlinux, options->may_map,
				  &comparison->named_vmlinux));
		comparison->vmlinux = comparison->named_vmlinux;
		return NULL;
	}
	TRY(catalog_create(options, notifier, NULL, &comparison->catalog));
	TRY(catalog_system(comparison->catalog, HOST_PID, &system));
	TRY(catalog_object(system, &identity, &kernel));
	TRY(file_search_find(&comparison->search, kernel, &vmlinux_search_ops, NEED_SYMBOLS,
			     EFFORT_LAST_RESORT, &found));
	if (!found)
		return error_new(ERROR_NOT_FOUND,
				 "found no vmlinux for kernel %s: install its debug package, "
				 "or name one with -k",
				 comparison->search.sources->release ?: "of unknown release");
	comparison->vmlinux = found->file;
	return NULL;
}

static struct error *identify_vmlinux(struct kallsyms_comparison *comparison)
{
	struct kallsyms_check *check = comparison->check;
	const struct kernel_landmarks *listed = &comparison->kallsyms.landmarks;
	const struct elf_file *vmlinux = comparison->vmlinux;
	struct kernel_landmarks linked = vmlinux_landmarks(vmlinux);
	uint64_t reference = listed->text ? linked.text : linked.stext;

	if (!reference || !elf_file_symbols(vmlinux, SHT_SYMTAB).count)
		return error_new(ERROR_BAD_INPUT, "%s: not a vmlinux with symbols", vmlinux->path);
	check->vmlinux_path = TRY_ALLOC(arena_strdup_safe(&check->arena, vmlinux->path));
	check->vmlinux_id = vmlinux->build_id;
	check->slide = landmarks_start(listed) - reference;
	return NULL;
}

/* Whether the kernel's build leaves this name out of kallsyms, in one release or another. */
static bool is_filtered_name(const char *name)
{
	static const char *const prefixes[] = {
		"__efistub_", "__kvm_nvhe_", "__pi_",	"__AArch64",   "__ARMV",
		"__Thumb",    "__LA25Thunk", "__kcfi_", "__cfi_",      "__pfx_",
		"$",	      "L0",	     ".L",	"__CortexA53", "e843419@",
	};

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (starts_with(name, prefixes[i]))
			return true;
	return ends_with(name, "_veneer") || ends_with(name, "_from_arm") ||
	       ends_with(name, "_from_thumb");
}

/*
 * Without KALLSYMS_ALL, kallsyms lists only .text and .init.text. arm64 has .head.text before
 * _stext.
 */
static bool is_always_listed(const struct kernel_landmarks *marks, uint64_t address)
{
	return address >= (marks->stext ?: marks->text) &&
	       (!marks->etext || address < marks->etext);
}

static struct error *gather_linked(struct kallsyms_comparison *comparison)
{
	const struct elf_file *vmlinux = comparison->vmlinux;
	struct elf_symbols symbols = elf_file_symbols(vmlinux, SHT_SYMTAB);
	struct kernel_landmarks marks = vmlinux_landmarks(vmlinux);

	for (size_t i = 0; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);

		if (!elf_symbol_is_loaded(vmlinux, &symbol) ||
		    symbol.value < landmarks_start(&marks))
			continue;

		bool is_code = section_is_code(&vmlinux->sections.items[symbol.section]);
		struct compared_symbol item = {
			.address = symbol.value + comparison->check->slide,
			.size = symbol.size,
			.name = symbol.name,
			.is_code = is_code,
			.may_be_absent = !is_code || !is_always_listed(&marks, symbol.value) ||
					 is_filtered_name(symbol.name),
		};

		TRY(vec_push(&comparison->linked.items, item));
	}
	return NULL;
}

static struct error *gather_listed(struct kallsyms_comparison *comparison)
{
	uint64_t start = landmarks_start(&comparison->kallsyms.landmarks);

	vec_for_each(entry, &comparison->kallsyms.core.entries)
		if (entry->address >= start)
			TRY(vec_push(&comparison->listed.items,
				     (struct compared_symbol){ .address = entry->address,
							       .name = entry->name,
							       .is_code = kallsyms_is_code(entry),
							       .may_be_absent =
								       !kallsyms_is_code(entry) }));
	return NULL;
}

static int compare_items(const void *first, const void *second)
{
	const struct compared_symbol *a = first, *b = second;

	return COMPARE(a->address, b->address) ?: strcmp(a->name, b->name);
}

static void mark_aliases(struct compared_symbols *side)
{
	struct compared_symbol *items = side->items.items;

	for (size_t first = 0, next = 0; first < side->items.count; first = next) {
		bool is_paired = false;

		for (; next < side->items.count && items[next].address == items[first].address;
		     next++)
			is_paired |= items[next].is_paired;
		for (size_t i = first; i < next; i++)
			items[i].has_paired_alias = is_paired;
	}
}

static void pair_equals(struct kallsyms_comparison *comparison)
{
	struct compared_symbols *linked = &comparison->linked, *listed = &comparison->listed;

	vec_sort(&linked->items, compare_items);
	vec_sort(&listed->items, compare_items);
	for (size_t i = 0, j = 0; i < linked->items.count && j < listed->items.count;) {
		int order = compare_items(&linked->items.items[i], &listed->items.items[j]);

		if (!order) {
			linked->items.items[i].is_paired = listed->items.items[j].is_paired = true;
			comparison->check->matched++;
		}
		i += order <= 0;
		j += order >= 0;
	}
	mark_aliases(linked);
	mark_aliases(listed);
}

static struct error *note(struct kallsyms_check *check, enum difference_kind kind, const char *name,
			  uint64_t in_vmlinux, uint64_t in_kallsyms)
{
	const char *safe = TRY_ALLOC(arena_strdup_safe(&check->arena, name));

	return vec_push(&check->differences[kind],
			(struct kallsyms_difference){ safe, in_vmlinux, in_kallsyms });
}

static struct compared_symbol *find_name(const struct table *table, const char *name)
{
	struct compared_symbol *item;

	table_for_each_match(item, table, hash_string(name))
		if (streq(item->name, name))
			break;
	return item;
}

/* A name that is left over on both sides has moved. */
static struct error *note_leftovers(struct kallsyms_comparison *comparison)
{
	struct kallsyms_check *check = comparison->check;
	AUTO(table_free) struct table strays = { 0 };

	vec_for_each(item, &comparison->listed.items)
		if (!item->is_paired && !find_name(&strays, item->name))
			TRY(table_add(&strays, hash_string(item->name), item));
	vec_for_each(item, &comparison->linked.items) {
		struct compared_symbol *stray =
			item->is_paired ? NULL : find_name(&strays, item->name);
		bool is_harmless = item->may_be_absent || item->has_paired_alias;

		if (stray && !stray->is_paired) {
			stray->is_paired = true;
			TRY(note(check, DIFFERENCE_MOVED, item->name, item->address,
				 stray->address));
		} else if (!item->is_paired) {
			TRY(note(check,
				 is_harmless ? DIFFERENCE_LEFT_OUT : DIFFERENCE_ONLY_IN_VMLINUX,
				 item->name, item->address, 0));
		}
	}
	vec_for_each(item, &comparison->listed.items) {
		bool is_harmless = item->may_be_absent || item->has_paired_alias;

		if (!item->is_paired)
			TRY(note(check,
				 is_harmless ? DIFFERENCE_EXTRA : DIFFERENCE_ONLY_IN_KALLSYMS,
				 item->name, 0, item->address));
	}
	return NULL;
}

static size_t count_before(const struct compared_symbols *side, uint64_t address)
{
	return count_keys_up_to(side->items.items, side->items.count,
				sizeof(struct compared_symbol), address - 1);
}

static struct error *note_ends(struct kallsyms_comparison *comparison)
{
	const struct compared_symbols *listed = &comparison->listed;

	vec_for_each(item, &comparison->linked.items) {
		uint64_t end = item->address + item->size;
		size_t next = count_before(listed, end);

		if (item->is_paired && item->is_code && item->size && next < listed->items.count &&
		    listed->items.items[next].address - end > KERNEL_PAGE_SIZE)
			TRY(note(comparison->check, DIFFERENCE_END, item->name, end,
				 listed->items.items[next].address));
	}
	return NULL;
}

static struct error *add_map(struct kallsyms_check *check, struct compared_map map)
{
	map.name = TRY_ALLOC(arena_strdup_safe(&check->arena, map.name));
	return vec_push(&check->maps, map);
}

static struct error *note_maps(struct kallsyms_comparison *comparison)
{
	const struct compared_symbols *linked = &comparison->linked, *listed = &comparison->listed;
	struct kallsyms_check *check = comparison->check;

	vec_for_each(section, &comparison->vmlinux->sections) {
		uint64_t start = section->header.sh_addr + check->slide;
		uint64_t end = start + section->header.sh_size;
		struct compared_map map = {
			.name = section->name,
			.start = start,
			.size = end - start,
		};

		if (!section_is_code(section) || end <= start)
			continue;
		map.in_vmlinux = count_before(linked, end) - count_before(linked, start);
		map.in_kallsyms = count_before(listed, end) - count_before(listed, start);
		TRY(add_map(check, map));
	}
	vec_for_each(module, &comparison->kallsyms.modules)
		TRY(add_map(check, (struct compared_map){ .name = (*module)->name,
							  .start = kallsyms_group_base(*module),
							  .in_kallsyms = (*module)->entries.count,
							  .is_module = true }));
	return NULL;
}

struct error *check_kallsyms(const struct search_options *options, const struct notifier *notifier,
			     struct kallsyms_check *check)
{
	AUTO(comparison_free) struct kallsyms_comparison comparison = { check };

	*check = (struct kallsyms_check){ 0 };
	TRY(read_kallsyms(&comparison, options));
	TRY(find_vmlinux(&comparison, options, notifier));
	TRY(identify_vmlinux(&comparison));
	TRY(gather_linked(&comparison));
	TRY(gather_listed(&comparison));
	pair_equals(&comparison);
	TRY(note_ends(&comparison));
	TRY(note_leftovers(&comparison));
	return note_maps(&comparison);
}

size_t kallsyms_check_mismatches(const struct kallsyms_check *check)
{
	size_t count = build_ids_differ(&check->vmlinux_id, &check->kallsyms_id);

	for (enum difference_kind kind = 0; kind < DIFFERENCE_FIRST_HARMLESS; kind++)
		count += check->differences[kind].count;
	return count;
}

void kallsyms_check_free(struct kallsyms_check *check)
{
	for (enum difference_kind kind = 0; kind < DIFFERENCE_KINDS; kind++)
		vec_free(&check->differences[kind]);
	vec_free(&check->maps);
	arena_free(&check->arena);
}
