#include "capture/probe_event.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/hw_breakpoint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "capture/event_list.h"

enum {
	KERNEL_ENOTSUPP = 524, /* not meant for user space, but it gets there */
	LONGEST_BREAKPOINT = HW_BREAKPOINT_LEN_8,
};

static struct error *parse_access(struct slice letters, uint32_t *type)
{
	*type = letters.size ? HW_BREAKPOINT_EMPTY : HW_BREAKPOINT_RW;
	for (size_t i = 0; i < letters.size; i++) {
		uint32_t bit = letters.data[i] == 'r'	? HW_BREAKPOINT_R
			       : letters.data[i] == 'w' ? HW_BREAKPOINT_W
							: HW_BREAKPOINT_X;

		if (*type & bit)
			return error_new(ERROR_USAGE, "'%c' is given twice", letters.data[i]);
		*type |= bit;
	}
	return *type > HW_BREAKPOINT_X ? error_new(ERROR_USAGE, "x cannot go with r or w") : NULL;
}

static struct error *choose_length(const struct probe_text *text,
				   const struct watched_variable *variable,
				   struct perf_event_attr *attr)
{
	uint64_t length = variable->size ?: HW_BREAKPOINT_LEN_4;

	if (text->length.size) {
		if (!slice_to_number(text->length, &length) || !length)
			return error_new(ERROR_USAGE, "'%.*s' is not a length",
					 SLICE_ARGS(text->length));
	} else if (attr->bp_type == HW_BREAKPOINT_X) {
		length = arch_of_this_machine() == ARCH_ARM64 ? HW_BREAKPOINT_LEN_4 : sizeof(long);
	} else if (length > LONGEST_BREAKPOINT || (length & (length - 1))) {
		return error_new(ERROR_USAGE,
				 "it has %" PRIu64 " bytes, and a breakpoint watches 1, 2, 4 or 8; "
				 "choose them, as in mem:NAME+16/8",
				 length);
	}
	attr->bp_len = length;
	return NULL;
}

static struct error *make_breakpoint(const struct probe_finder *finder,
				     const struct probe_text *text, struct perf_event_attr *attr)
{
	struct watched_variable variable = { 0 };

	attr->type = PERF_TYPE_BREAKPOINT;
	TRY(parse_access(text->access, &attr->bp_type));
	if (!slice_to_number(text->location, &variable.address))
		TRY(finder->find_variable(finder, text->location, &variable));
	attr->bp_addr = variable.address;
	attr->remove_on_exec = variable.is_in_process;
	return choose_length(text, &variable, attr);
}

/*
 * The kernel looks at an instruction only once some process has it mapped, and if that comes later,
 * it drops a probe that it cannot place without a word. With our own mapping it refuses at once.
 */
static void map_file(struct probe *probe)
{
	void *mapping = mmap(NULL, (size_t)probe->file.status.st_size, PROT_READ, MAP_PRIVATE,
			     probe->file.fd, 0);

	probe->mapping = mapping == MAP_FAILED ? NULL : mapping;
}

static struct error *make_probe(struct event_list *list, const struct probe_text *text,
				struct event_request *request)
{
	bool is_in_kernel = text->kind == PROBE_KERNEL_CODE;
	const char *name = is_in_kernel ? "kprobe" : "uprobe";
	struct pmu pmu;

	if (!pmu_find(list->root, name, &pmu))
		return error_new(ERROR_UNSUPPORTED,
				 "this kernel has no %s PMU, which takes CONFIG_%cPROBE_EVENTS",
				 name, is_in_kernel ? 'K' : 'U');

	struct probe *probe = TRY_ALLOC(arena_new(&list->arena, struct probe));

	*probe = (struct probe){ .is_on_return = text->is_return,
				 .is_in_kernel = is_in_kernel,
				 .older = list->probes.newest };
	request->probe = list->probes.newest = probe;
	TRY(list->probes.finder->find_sites(list->probes.finder, text, &list->arena, probe));
	if (!is_in_kernel)
		map_file(probe);
	request->attr.type = pmu.type;
	request->attr.config = probe->is_on_return ? PROBE_CONFIG_RETURN : 0;

	unsigned stack_pointer = probe_stack_register(arch_of_this_machine());

	if (stack_pointer && text->kind != PROBE_MARKER) {
		request->attr.sample_type = PERF_SAMPLE_REGS_INTR;
		request->attr.sample_regs_intr = 1ULL << stack_pointer;
	}
	return NULL;
}

struct error *probe_event_make(struct event_list *list, const struct probe_text *text,
			       struct event_request *request)
{
	bool needs_path = text->kind == PROBE_USER_CODE || text->kind == PROBE_MARKER;

	if (!text->location.size || (needs_path && !text->path.size))
		return error_new(ERROR_USAGE, "it takes %s",
				 text->kind == PROBE_MEMORY   ? "an ADDRESS or a VARIABLE"
				 : text->kind == PROBE_MARKER ? "PATH:PROVIDER:MARKER"
				 : needs_path		      ? "PATH:FUNCTION or PATH:FILE:LINE"
							      : "a FUNCTION or FILE:LINE");
	if (!list->probes.finder)
		return error_new(ERROR_UNSUPPORTED, "probes and breakpoints cannot be used here");
	return text->kind == PROBE_MEMORY
		       ? make_breakpoint(list->probes.finder, text, &request->attr)
		       : make_probe(list, text, request);
}

struct error *probe_set_keep(struct probe_set *probes, int fd)
{
	if (fd < 0)
		return error_system(-fd, "bpf(2)");

	struct error *error = vec_push(&probes->descriptors, fd);

	if (error)
		close(fd);
	return error;
}

void probe_set_close(struct probe_set *probes, size_t kept)
{
	while (probes->descriptors.count > kept)
		close(probes->descriptors.items[--probes->descriptors.count]);
}

void probe_set_free(struct probe_set *probes)
{
	probe_set_close(probes, 0);
	vec_free(&probes->descriptors);
	for (struct probe *probe = TAKE(probes->newest); probe; probe = probe->older) {
		if (probe->mapping)
			munmap(probe->mapping, (size_t)probe->file.status.st_size);
		file_close(&probe->file);
		vec_free(&probe->sites);
	}
}

static const char *breakpoint_refusal(const struct perf_event_attr *attr, int errnum)
{
	if (errnum == ENOSPC)
		return "the CPU has no more debug registers; most have four";
	if (errnum != EINVAL && errnum != EOPNOTSUPP)
		return NULL;
	if (attr->bp_type == HW_BREAKPOINT_R && arch_is_x86(arch_of_this_machine()))
		return "x86 cannot watch reads alone; use :rw";
	if (attr->bp_type != HW_BREAKPOINT_X && attr->bp_addr % (attr->bp_len ?: 1))
		return "its address must be a multiple of its length";
	return "the length must be 1, 2, 4 or 8, and some of the kernel may not be watched";
}

static bool is_of_pmu(const struct perf_event_attr *attr, const char *name)
{
	struct pmu pmu;

	return pmu_find(NULL, name, &pmu) && pmu.type == attr->type;
}

const char *probe_event_refusal(const struct perf_event_attr *attr, int errnum)
{
	if (attr->type == PERF_TYPE_BREAKPOINT)
		return breakpoint_refusal(attr, errnum);

	bool is_kprobe = is_of_pmu(attr, "kprobe");

	if (!is_kprobe && !is_of_pmu(attr, "uprobe"))
		return NULL;
	switch (errnum) {
	case EACCES:
	case EPERM:
		return is_kprobe ? "a kprobe takes root or CAP_PERFMON, and a kernel that is not "
				   "locked down"
				 : "a uprobe takes root or CAP_SYS_ADMIN";
	case EILSEQ:
		return "no instruction starts there";
	case KERNEL_ENOTSUPP:
	case EOPNOTSUPP:
	case ENOEXEC:
		return "the kernel cannot probe that instruction; try the next";
	case EINVAL:
	case EBUSY:
	case ENOENT:
		return is_kprobe
			       ? "the kernel forbids a probe there: the code is notrace, freed "
				 "after boot, patched at run time or in kprobes/blacklist"
			       : "the kernel cannot probe that instruction, or files on that file "
				 "system, or another probe there has another semaphore";
	default:
		return NULL;
	}
}
