#include "record/live/bpf_programs.h"

#include <bpf/bpf.h>
#include <unistd.h>

#include "base/cursor.h"

enum {
	MAX_FUNCTIONS = 256, /* of one program, as the verifier allows */
};

static bool describe(int fd, struct bpf_prog_info *info)
{
	return bpf_obj_get_info_by_fd(fd, info, &(uint32_t){ sizeof(*info) }) == 0;
}

void bpf_programs_forget(struct bpf_programs *programs, struct runtime_addr start)
{
	AUTO_FREE struct bpf_function *function = table_get(&programs->functions, start.value);

	if (function)
		table_remove(&programs->functions, start.value, function);
}

static struct error *add_function(struct bpf_programs *programs, struct runtime_addr start,
				  struct bytes code)
{
	bpf_programs_forget(programs, start);
	TRY(table_reserve(&programs->functions, 1));

	struct bpf_function *function = TRY_ALLOC(malloc(sizeof(*function) + code.size));

	function->size = code.size;
	memcpy(function->code, code.data, code.size);
	return table_add(&programs->functions, start.value, function);
}

static struct error *add_functions(struct bpf_programs *programs, int fd)
{
	uint64_t starts[MAX_FUNCTIONS] = { 0 };
	uint32_t sizes[MAX_FUNCTIONS] = { 0 };
	struct bpf_prog_info info = { 0 };

	if (!describe(fd, &info) || !info.jited_prog_len)
		return NULL;
	TRY(bpf_lines_add(&programs->lines, fd, &info));

	AUTO_FREE uint8_t *code = TRY_ALLOC(malloc(info.jited_prog_len));
	struct cursor all = cursor_over(code, info.jited_prog_len, false);

	info = (struct bpf_prog_info){
		.jited_prog_len = info.jited_prog_len,
		.jited_prog_insns = (uintptr_t)code,
		.nr_jited_ksyms = MAX_FUNCTIONS,
		.jited_ksyms = (uintptr_t)starts,
		.nr_jited_func_lens = MAX_FUNCTIONS,
		.jited_func_lens = (uintptr_t)sizes,
	};
	/* The kernel clears the pointers to what kptr_restrict hides. */
	if (!describe(fd, &info) || !info.jited_prog_insns)
		return NULL;
	for (size_t i = 0; i < MAX_FUNCTIONS && starts[i] && sizes[i] <= all.left; i++)
		TRY(add_function(programs, RUNTIME_ADDR(starts[i]),
				 (struct bytes){ cursor_take(&all, sizes[i]), sizes[i] }));
	return NULL;
}

static struct error *add_program(struct bpf_programs *programs, uint32_t id)
{
	int fd = bpf_prog_get_fd_by_id(id);

	if (fd < 0)
		return NULL;

	struct error *error = add_functions(programs, fd);

	close(fd);
	return error;
}

struct error *bpf_programs_fetch_new(struct bpf_programs *programs)
{
	while (bpf_prog_get_next_id(programs->last_id, &programs->last_id) == 0)
		TRY(add_program(programs, programs->last_id));
	return NULL;
}

void bpf_programs_free(struct bpf_programs *programs)
{
	struct bpf_function *function;

	table_for_each(function, &programs->functions)
		free(function);
	table_free(&programs->functions);
	bpf_lines_free(&programs->lines);
}
