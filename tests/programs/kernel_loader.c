/*
 * Puts code into the kernel.
 *
 *   kernel_loader module PARAMETERS   loads the module on standard input, from memory
 *   kernel_loader fentry FUNCTION     attaches a BPF program through a trampoline, and stays
 */
#include <fcntl.h>
#include <linux/bpf.h>
#include <linux/btf.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static char contents[16 << 20];

static long check(long result, const char *what)
{
	if (result < 0) {
		perror(what);
		exit(1);
	}
	return result;
}

static size_t read_all(int fd)
{
	size_t size = 0;

	for (long got; (got = check(read(fd, contents + size, sizeof(contents) - size), "read"));)
		size += got;
	return size;
}

static size_t size_of_type(const struct btf_type *type)
{
	static const size_t fixed[32] = { [BTF_KIND_INT] = 4,
					  [BTF_KIND_ARRAY] = 12,
					  [BTF_KIND_VAR] = 4,
					  [BTF_KIND_DECL_TAG] = 4 };
	static const size_t each[32] = {
		[BTF_KIND_STRUCT] = 12,	   [BTF_KIND_UNION] = 12,   [BTF_KIND_ENUM] = 8,
		[BTF_KIND_FUNC_PROTO] = 8, [BTF_KIND_DATASEC] = 12, [BTF_KIND_ENUM64] = 12
	};
	unsigned kind = BTF_INFO_KIND(type->info);

	return sizeof(*type) + fixed[kind] + each[kind] * BTF_INFO_VLEN(type->info);
}

static uint32_t find_function(const char *name)
{
	read_all(check(open("/sys/kernel/btf/vmlinux", O_RDONLY), "BTF"));

	const struct btf_header *header = (const void *)contents;
	const char *types = contents + header->hdr_len + header->type_off;
	const char *names = contents + header->hdr_len + header->str_off;

	for (uint32_t id = 1, at = 0; at < header->type_len; id++) {
		const struct btf_type *type = (const void *)(types + at);

		if (BTF_INFO_KIND(type->info) == BTF_KIND_FUNC &&
		    !strcmp(names + type->name_off, name))
			return id;
		at += size_of_type(type);
	}
	return 0;
}

static void attach(const char *function)
{
	static struct bpf_insn code[] = { { .code = BPF_ALU64 | BPF_MOV | BPF_K },
					  { .code = BPF_JMP | BPF_EXIT } };
	static union bpf_attr load, link;

	load.prog_type = BPF_PROG_TYPE_TRACING;
	load.expected_attach_type = BPF_TRACE_FENTRY;
	load.attach_btf_id = find_function(function);
	load.insns = (uintptr_t)code;
	load.insn_cnt = 2;
	load.license = (uintptr_t) "Dual BSD/GPL";
	strcpy(load.prog_name, "entry");
	link.raw_tracepoint.prog_fd =
		check(syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load)), "load");
	check(syscall(SYS_bpf, BPF_RAW_TRACEPOINT_OPEN, &link, sizeof(link)), "attach");
}

int main(int count, char **words)
{
	if (count != 3)
		return 2;
	if (!strcmp(words[1], "module"))
		return check(syscall(SYS_init_module, contents, read_all(0), words[2]), "module");
	attach(words[2]);
	pause();
}
