#include "object/kernel/generated_code.h"

#define BPF_GROUP "bpf"
#define KPROBES_GROUP "__builtin__kprobes"

enum {
	BPF_CHUNK_SIZE = 64, /* the smallest allocation for BPF code in a shared page */
	MAX_BPF_SIZE = 1 * MIB,
};

bool kallsyms_group_is_generated(const struct kallsyms_group *group)
{
	return streq(group->name, BPF_GROUP) || starts_with(group->name, "__builtin__");
}

/* Finds where the kernel's padding of unused space begins: breakpoints, or a new page's zeros. */
static size_t find_filling(const uint8_t *code, size_t size, enum arch arch)
{
	static const uint8_t x86[] = { 0xcc, 0xcc, 0xcc, 0xcc }, arm64[] = { 0, 0x20, 0x20, 0xd4 };
	static const uint8_t zeros[16];
	const uint8_t *traps = memmem(code, size, arch == ARCH_ARM64 ? arm64 : x86, sizeof(x86));
	size_t used = traps ? (size_t)(traps - code) : size;
	const uint8_t *blank = memmem(code, used, zeros, sizeof(zeros));

	return blank ? (size_t)(blank - code) : used;
}

/* Measures a function up to its padding. `size` is 0 if the kcore does not have the code. */
static struct error *measure(const struct kcore *kcore, struct runtime_addr start, uint64_t limit,
			     uint64_t *size)
{
	uint8_t page[KERNEL_PAGE_SIZE];
	size_t done = sizeof(page), used = done;

	for (*size = 0; used == sizeof(page) && *size < limit; *size += used) {
		TRY(kcore_read(kcore, RUNTIME_ADDR(start.value + *size), page,
			       (size_t)MIN(sizeof(page), limit - *size), &done));
		used = find_filling(page, done, kcore->arch);
	}
	return NULL;
}

/* Sets a function's size, which is at most `room`, the distance to the next function. */
static struct error *settle_size(struct generated_function *function, uint64_t room,
				 const struct kcore *kcore)
{
	uint64_t in_page = function->start.value % KERNEL_PAGE_SIZE;
	uint64_t rest_of_page = MIN(room, KERNEL_PAGE_SIZE - in_page);

	if (kcore && !function->size)
		TRY(measure(kcore, function->start,
			    function->is_bpf ? MIN(room, MAX_BPF_SIZE) : rest_of_page,
			    &function->size));
	if (!function->size && function->is_bpf && in_page)
		function->size = BPF_CHUNK_SIZE;
	function->size = function->size ? MIN(function->size, room) : rest_of_page;
	return NULL;
}

static struct error *add_group(const struct kallsyms_group *group, struct generated_code *code)
{
	/* A page of kprobes is many slots, with filling between them. */
	struct generated_function function = {
		.size = streq(group->name, KPROBES_GROUP) ? KERNEL_PAGE_SIZE : 0,
		.is_bpf = streq(group->name, BPF_GROUP),
	};

	vec_for_each(entry, &group->entries) {
		function.start = RUNTIME_ADDR(entry->address);
		function.name = entry->name;
		if (entry->address)
			TRY(vec_push(&code->functions, function));
	}
	return NULL;
}

struct error *generated_code_list(const struct kallsyms *kallsyms, const struct kcore *kcore,
				  struct generated_code *code)
{
	vec_for_each(group, &kallsyms->modules)
		if (kallsyms_group_is_generated(*group))
			TRY(add_group(*group, code));
	TRY(sort_by_key(code->functions.items, code->functions.count,
			sizeof(struct generated_function)));
	vec_for_each(function, &code->functions) {
		uint64_t next = function == vec_last(&code->functions) ? UINT64_MAX
								       : function[1].start.value;

		TRY(settle_size(function, next - function->start.value, kcore));
	}
	return NULL;
}

const struct generated_function *generated_code_find(const struct generated_code *code,
						     struct runtime_addr address)
{
	const struct generated_function *all = code->functions.items;
	size_t count = count_keys_up_to(all, code->functions.count, sizeof(*all), address.value);

	if (!count || address.value - all[count - 1].start.value >= all[count - 1].size)
		return NULL;
	return &all[count - 1];
}
