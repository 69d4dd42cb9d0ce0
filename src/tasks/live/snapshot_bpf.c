/* The bpf system call gives each compiled function's extent, and kallsyms its name. */
#include <linux/bpf.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "base/limits.h"
#include "base/sort.h"
#include "tasks/live/snapshot.h"

enum {
	MAX_FUNCTIONS = 256, /* of one program, as the verifier allows */
	MAX_NAME_SIZE = 512,
};

struct function {
	uint64_t start, size;
};

struct functions {
	VEC(struct function) list;
};

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static struct error *add_program(uint32_t id, struct functions *functions)
{
	uint64_t starts[MAX_FUNCTIONS] = { 0 };
	uint32_t sizes[MAX_FUNCTIONS] = { 0 };
	struct bpf_prog_info info = {
		.jited_ksyms = (uintptr_t)starts,
		.nr_jited_ksyms = MAX_FUNCTIONS,
		.jited_func_lens = (uintptr_t)sizes,
		.nr_jited_func_lens = MAX_FUNCTIONS,
	};
	union bpf_attr request;

	memset(&request, 0, sizeof(request));
	request.prog_id = id;

	int fd = bpf(BPF_PROG_GET_FD_BY_ID, &request);

	if (fd < 0)
		return NULL;
	request.info.bpf_fd = (uint32_t)fd;
	request.info.info_len = sizeof(info);
	request.info.info = (uintptr_t)&info;
	bpf(BPF_OBJ_GET_INFO_BY_FD, &request);
	close(fd);
	for (size_t i = 0; i < MAX_FUNCTIONS && starts[i]; i++)
		TRY(vec_push(&functions->list, (struct function){ starts[i], sizes[i] }));
	return NULL;
}

static void put_if_function(const struct synthesizer *to, const struct functions *functions,
			    struct slice line)
{
	struct slice type, name;
	uint64_t address;
	char terminated[MAX_NAME_SIZE];

	if (!scan_hex(&line, &address) || !scan_word(&line, &type) || !scan_word(&line, &name) ||
	    !slice_is(line, "[bpf]"))
		return;

	const struct function *all = functions->list.items;
	size_t count = count_keys_up_to(all, functions->list.count, sizeof(*all), address);

	if (!count || all[count - 1].start != address)
		return;
	snprintf(terminated, sizeof(terminated), "%.*s", SLICE_ARGS(name));
	synthesize_ksymbol(to, &(struct ksymbol_record){ .start = RUNTIME_ADDR(address),
							 .size = (uint32_t)all[count - 1].size,
							 .kind = PERF_RECORD_KSYMBOL_TYPE_BPF,
							 .name = terminated });
}

struct error *snapshot_bpf(const struct synthesizer *to)
{
	AUTO(vec_free) struct functions functions = { 0 };
	AUTO(contents_free) struct contents kallsyms = { 0 };
	union bpf_attr cursor;

	memset(&cursor, 0, sizeof(cursor));
	for (; bpf(BPF_PROG_GET_NEXT_ID, &cursor) == 0; cursor.start_id = cursor.next_id)
		TRY(add_program(cursor.next_id, &functions));
	if (!functions.list.count)
		return NULL;
	TRY(sort_by_key(functions.list.items, functions.list.count, sizeof(struct function)));
	TRY(error_tolerate(path_read_all(NULL, "/proc/kallsyms", LIMIT_TEXT_FILE, &kallsyms)));

	struct line_scanner scanner = line_scanner_over(kallsyms.data, kallsyms.size);

	for (struct slice line; scan_line(&scanner, &line);)
		put_if_function(to, &functions, line);
	return NULL;
}
