#include "object/sample_test.h"

#include "base/sort.h"
#include "disasm/code_map.h"
#include "disasm/encoding.h"
#include "format/dwarf/cfi/cfi.h"
#include "format/go/go_module.h"
#include "object/catalog.h"
#include "object/shared_files.h"

/* The most code that is decoded for one test. Addresses in further functions go untested. */
#define TRACE_BUDGET (2 * MIB)

/*
 * A file fails when at least `misfits` addresses, and one in `one_in`, do not fit. Where another
 * build's code differs, three of four do not. In the right build a few may not either.
 */
struct misfit_tolerance {
	size_t misfits, one_in;
};

/* In a program, a misfit may come from a lost map record. */
static const struct misfit_tolerance in_programs = { 2, 32 };
/* In the kernel, an alternative may replace any instructions with several others. */
static const struct misfit_tolerance in_modules = { 3, 8 }, in_vmlinux = { 4, 8 };
/* In the cases of a jump table, data may have been decoded as code. */
static const struct misfit_tolerance with_cases = { 6, 4 };
/* Call chains hold interrupted addresses and junk, besides return addresses. */
static const struct misfit_tolerance in_chains = { 2, 2 };

enum sample_fit {
	FIT_UNKNOWN,
	FIT_YES,
	FIT_NO,
	FIT_LIKELY,
	FIT_UNLIKELY,
};

/* The function around a sampled address, as offsets in the object. `end` is 0 if there is none. */
struct function_extent {
	uint64_t start, end;
};

/* The store's cache of a file's traced functions, with the marks that code_map.h defines. */
struct shared_traces {
	pthread_mutex_t lock;
	struct table by_code;
	struct arena arena;
};

struct function_trace {
	struct bytes code; /* in the file's image */
	const uint8_t *marks;
};

struct sample_tester {
	const struct placed_code *placed;
	const struct elf_file *file; /* or NULL */
	enum arch arch;
	bool is_kernel;
	struct sampled_addresses addresses;    /* sorted */
	VEC(struct function_extent) functions; /* for each address, from the symbols */
	VEC(uint8_t) fits;		       /* enum sample_fit, for each address */
	struct store_lease *lease;
	struct cfi *cfi;
	struct go_table go; /* looked for when `cfi` is opened */
	bool is_go;
	struct shared_traces *traces; /* the file's, once a function has been traced */
	struct code_map map;
	struct function_extent traced;
	const uint8_t *marks; /* of the function that was `traced` */
	size_t budget;
};

static void tester_free(struct sample_tester *tester)
{
	vec_free(&tester->addresses.list);
	vec_free(&tester->functions);
	vec_free(&tester->fits);
	code_map_free(&tester->map);
	store_release(tester->lease, tester->traces);
}

static bool place_section(const struct sample_tester *tester, size_t number,
			  struct file_offset *offset)
{
	const struct placed_code *placed = tester->placed;

	*offset = number < placed->sections.count ? placed->sections.items[number] : UNPLACED;
	return offset->value != UNPLACED.value;
}

static size_t count_addresses_before(const struct sample_tester *tester, uint64_t offset)
{
	return offset ? count_keys_up_to(tester->addresses.list.items, tester->addresses.list.count,
					 sizeof(struct sampled_address), offset - 1)
		      : 0;
}

static void note_function(struct sample_tester *tester, uint64_t start, uint64_t size)
{
	size_t next = count_addresses_before(tester, start);

	if (size && next < tester->functions.count && start >= tester->functions.items[next].start)
		tester->functions.items[next] = (struct function_extent){ start, start + size };
}

static void note_symbols(struct sample_tester *tester)
{
	const struct elf_file *file = tester->file;
	struct elf_symbols symbols = elf_file_symbols(
		file, elf_file_section_of_type(file, SHT_SYMTAB) ? SHT_SYMTAB : SHT_DYNSYM);
	struct file_offset base;

	for (size_t i = 1; i < symbols.count; i++) {
		struct elf_symbol symbol = elf_symbol_at(&symbols, i);

		if (symbol.type != STT_FUNC || !place_section(tester, symbol.section, &base))
			continue;
		if (file->header.e_type != ET_REL)
			symbol.value -= file->sections.items[symbol.section].header.sh_addr;
		note_function(tester, base.value + symbol.value, symbol.size);
	}
}

/* Finds each address's function in one pass over the symbols, which is cheaper than a sort. */
static void find_functions(struct sample_tester *tester)
{
	const struct placed_code *placed = tester->placed;

	if (tester->file)
		note_symbols(tester);
	vec_for_each(start, &placed->functions)
		note_function(
			tester, *start,
			(start == vec_last(&placed->functions) ? placed->memory.count : start[1]) -
				*start);
	/* A function that begins before one address may reach the next ones too. */
	for (size_t i = 1; i < tester->functions.count; i++)
		if (!tester->functions.items[i].end)
			tester->functions.items[i] = tester->functions.items[i - 1];
}

/* Where symbols are missing, the unwind tables still say where a function is. */
static struct error *find_stripped_function(struct sample_tester *tester,
					    const struct segment *section,
					    struct file_offset offset,
					    struct function_extent *function)
{
	struct go_function in_go;
	struct link_addr start;
	uint64_t size = 0;

	if (!tester->is_kernel && !tester->cfi) {
		TRY(shared_cfi(tester->lease, tester->file, NULL, &tester->cfi));
		tester->is_go = tester->file && go_table_find(tester->file, &tester->go);
	}
	if (tester->is_go && go_function_at(&tester->go, offset_to_link(section, offset), &in_go)) {
		start = in_go.start;
		size = in_go.extent;
	} else if (tester->cfi) {
		TRY(cfi_function_at(tester->cfi, offset_to_link(section, offset), &start, &size));
	}
	function->start = size ? link_to_offset(section, start).value : 0;
	function->end = function->start + size;
	return NULL;
}

static void free_traces(void *value)
{
	struct shared_traces *traces = value;

	table_free(&traces->by_code);
	arena_free(&traces->arena);
}

static size_t traces_bytes(const void *value)
{
	const struct shared_traces *traces = value;

	return table_bytes(&traces->by_code) + arena_bytes(&traces->arena);
}

static const uint8_t *recall_marks(struct shared_traces *traces, struct bytes code)
{
	const struct function_trace *trace;

	LOCK(&traces->lock);
	table_for_each_match(trace, &traces->by_code, (uintptr_t)code.data)
		if (trace->code.size == code.size)
			return trace->marks;
	return NULL;
}

/* Threads that trace one function at once add the same marks twice, which does no harm. */
static struct error *keep_marks(struct shared_traces *traces, struct bytes code,
				const struct code_map *map)
{
	LOCK(&traces->lock);
	struct function_trace *trace = TRY_ALLOC(arena_new(&traces->arena, struct function_trace));

	trace->code = code;
	trace->marks = TRY_ALLOC(arena_copy(&traces->arena, map->marks.items, map->marks.count));
	return table_add(&traces->by_code, (uintptr_t)code.data, trace);
}

/* Decoding is most of the test's cost, and recordings of one file sample the same functions. */
static struct error *trace_function(struct sample_tester *tester, struct bytes code)
{
	static const struct store_kind kind = { sizeof(struct shared_traces), NULL, free_traces,
						traces_bytes };

	if (tester->file && !tester->traces)
		TRY(store_get(tester->lease, &(struct store_key){ &kind, { tester->file } }, NULL,
			      &tester->traces));
	tester->marks = tester->traces ? recall_marks(tester->traces, code) : NULL;
	if (tester->marks)
		return NULL;
	TRY(code_map_trace(&tester->map, tester->arch, code));
	tester->marks = tester->map.marks.items;
	return tester->traces ? keep_marks(tester->traces, code, &tester->map) : NULL;
}

/* Finds the code_map.h marks of an address; there are none if its function is not known. */
static struct error *x86_marks_at(struct sample_tester *tester, const struct segment *section,
				  const uint8_t *code, size_t index, unsigned *marks)
{
	struct file_offset offset = tester->addresses.list.items[index].offset;
	struct function_extent function = tester->functions.items[index];

	*marks = 0;
	if (offset.value >= function.end)
		TRY(find_stripped_function(tester, section, offset, &function));
	function.end = MIN(function.end, section->offset.value + section->size);
	if (function.start < section->offset.value || function.start > offset.value ||
	    offset.value >= function.end)
		return NULL;
	if (function.start != tester->traced.start || function.end != tester->traced.end) {
		struct bytes bytes = { code + (function.start - section->offset.value),
				       (size_t)(function.end - function.start) };

		if (bytes.size > tester->budget)
			return NULL;
		tester->budget -= bytes.size;
		TRY(trace_function(tester, bytes));
		tester->traced = function;
	}
	*marks = tester->marks[offset.value - function.start];
	return NULL;
}

static enum sample_fit x86_fit(unsigned marks, bool is_return_address, bool is_kernel)
{
	if (marks & CODE_IS_INFERRED && !is_return_address && !is_kernel)
		return marks & CODE_BEGINS_INSTRUCTION ? FIT_LIKELY : FIT_UNLIKELY;
	if (marks & CODE_IS_INFERRED)
		return FIT_UNKNOWN;
	if (marks & (is_return_address ? CODE_FOLLOWS_CALL : CODE_BEGINS_INSTRUCTION))
		return FIT_YES;
	/* A chain may hold the address at which a function was interrupted. */
	if (marks & CODE_BEGINS_INSTRUCTION || (is_kernel && marks & CODE_IN_PATCH_SITE))
		return FIT_UNKNOWN;
	return marks & CODE_INSIDE_INSTRUCTION ? FIT_NO : FIT_UNKNOWN;
}

/* On arm64 every fourth byte begins an instruction, so only return addresses can be tested. */
static enum sample_fit arm64_fit(const uint8_t *code, uint64_t at, bool is_return_address,
				 bool is_kernel)
{
	if (!is_return_address || at < ARM64_INSTRUCTION_SIZE)
		return FIT_UNKNOWN;

	uint32_t before = first_word(
		(struct bytes){ code + at - ARM64_INSTRUCTION_SIZE, ARM64_INSTRUCTION_SIZE });

	if (arm64_is_call(before))
		return FIT_YES;
	return is_kernel && before == ARM64_NOP ? FIT_UNKNOWN : FIT_NO;
}

static struct error *test_address(struct sample_tester *tester, const struct segment *place,
				  const uint8_t *code, size_t index, enum sample_fit *fit)
{
	const struct sampled_address *address = &tester->addresses.list.items[index];
	unsigned marks;

	if (tester->arch == ARCH_ARM64) {
		*fit = arm64_fit(code, address->offset.value - place->offset.value,
				 address->is_return_address, tester->is_kernel);
	} else if (arch_is_x86(tester->arch)) {
		TRY(x86_marks_at(tester, place, code, index, &marks));
		*fit = x86_fit(marks, address->is_return_address, tester->is_kernel);
	}
	return NULL;
}

/* Tests the addresses in one segment. `code` is NULL if the segment holds no code. */
static struct error *test_place(struct sample_tester *tester, const struct segment *place,
				const uint8_t *code)
{
	for (size_t i = count_addresses_before(tester, place->offset.value);
	     i < tester->fits.count &&
	     segment_has_offset(place, tester->addresses.list.items[i].offset);
	     i++) {
		enum sample_fit fit = FIT_UNKNOWN;

		if (code)
			TRY(test_address(tester, place, code, i, &fit));
		tester->fits.items[i] = (uint8_t)fit;
	}
	return NULL;
}

static struct error *test_section(struct sample_tester *tester, size_t number)
{
	const struct elf_section *section = &tester->file->sections.items[number];
	struct segment place = { .start = LINK_ADDR(section->header.sh_addr),
				 .size = section->header.sh_size };
	bool is_code = section->header.sh_flags & SHF_EXECINSTR && section->data.size >= place.size;

	if (!place_section(tester, number, &place.offset))
		return NULL;
	return test_place(tester, &place, is_code ? section->data.data : NULL);
}

/* Whether an offset lies in what follows a program in its file, such as a zip of libraries. */
static bool is_appended(const struct elf_file *file, struct file_offset offset)
{
	return offset.value > file->header.e_shoff && offset.value < file->image.size;
}

static struct error *test_all(struct sample_tester *tester)
{
	size_t count = tester->addresses.list.count;

	TRY(sort_by_key(tester->addresses.list.items, count, sizeof(struct sampled_address)));
	TRY(vec_resize(&tester->functions, count));
	TRY(vec_resize(&tester->fits, count));
	if (arch_is_x86(tester->arch))
		find_functions(tester);
	/* A sample outside a program's sections is a misfit. A kernel's map may span other code. */
	for (size_t i = 0; i < count; i++)
		if (!tester->is_kernel && !tester->addresses.list.items[i].is_return_address &&
		    !(tester->file &&
		      is_appended(tester->file, tester->addresses.list.items[i].offset)))
			tester->fits.items[i] = FIT_NO;
	if (!tester->file)
		return test_place(tester, &(struct segment){ .size = tester->placed->memory.count },
				  tester->placed->memory.items);
	for (size_t number = 0; number < tester->file->sections.count; number++)
		TRY(test_section(tester, number));
	return NULL;
}

static struct misfit_tolerance tolerance_in(const struct object *object)
{
	if (object->identity.kind == OBJECT_KERNEL)
		return in_vmlinux;
	return object_is_in_kernel(object) ? in_modules : in_programs;
}

static bool fails(const struct sample_tally *tally, struct misfit_tolerance tolerance)
{
	return tally->misfits >= tolerance.misfits &&
	       tally->misfits * tolerance.one_in >= tally->tested;
}

static void count_fit(struct sample_tally *tally, enum sample_fit fit)
{
	tally->tested += fit != FIT_UNKNOWN;
	tally->misfits += fit == FIT_NO || fit == FIT_UNLIKELY;
}

struct error *sample_test_list(const struct object *object, enum sample_scope scope,
			       struct sampled_addresses *addresses)
{
	struct sample_supply *supply = object->system->catalog->samples;
	size_t kept = 0;

	if (!supply)
		return NULL;
	TRY(supply->list(supply, object->container ?: object, scope, addresses));
	if (!object->container)
		return NULL;
	/* A survey opens no file, so it knows only the offsets in the zip. */
	vec_for_each(address, &addresses->list) {
		address->offset.value -= object->container_offset.value;
		if (address->offset.value < object->stored_size)
			addresses->list.items[kept++] = *address;
	}
	addresses->list.count = kept;
	return NULL;
}

struct error *sample_test_run(const struct object *object, enum sample_scope scope,
			      const struct placed_code *placed, struct sample_test *test)
{
	AUTO(tester_free)
	struct sample_tester tester = {
		.placed = placed,
		.lease = object_lease(object),
		.file = placed->file,
		.arch = placed->file ? placed->file->arch : placed->arch,
		.is_kernel = object_is_in_kernel(object),
		.budget = TRACE_BUDGET,
	};

	*test = (struct sample_test){ 0 };
	if (placed->file && !placed->file->sections.count)
		return NULL;
	TRY(sample_test_list(object, scope, &tester.addresses));
	if (tester.addresses.list.count)
		TRY(test_all(&tester));
	for (size_t i = 0; i < tester.fits.count; i++) {
		bool is_return_address = tester.addresses.list.items[i].is_return_address;
		enum sample_fit fit = tester.fits.items[i];

		count_fit(is_return_address ? &test->returns : &test->instructions, fit);
		if (!is_return_address && (fit == FIT_YES || fit == FIT_NO))
			count_fit(&test->certain, fit);
	}
	if (fails(&test->instructions, with_cases))
		test->failed = &test->instructions;
	else if (fails(&test->certain, tolerance_in(object)))
		test->failed = &test->certain;
	else if (fails(&test->returns, in_chains))
		test->failed = &test->returns;
	test->is_conclusive = !test->instructions.misfits && !test->returns.misfits &&
			      test->instructions.tested + test->returns.tested >= CONCLUSIVE_FITS;
	return NULL;
}
