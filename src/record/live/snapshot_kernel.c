#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>

#include "object/catalog.h"
#include "object/kernel/module/kept.h"
#include "object/names.h"
#include "record/live/snapshot.h"

static void put_map(const struct synthesizer *to, int32_t pid, struct mapping mapping,
		    const struct build_id *id, const char *path)
{
	struct mmap_record mmap = {
		.pid = pid,
		.mapping = mapping,
		.build_id = *id,
		.protection = PROT_READ | PROT_EXEC,
		.path = path,
	};

	synthesize_mmap(to, pid == HOST_PID ? MODE_KERNEL : MODE_GUEST_KERNEL, &mmap);
	/* Only MMAP2 has a build-id, but `perf sched timehist` and `perf lock` read only MMAP. */
	if (pid == HOST_PID)
		synthesize_plain_mmap(to, MODE_KERNEL, &mmap);
}

static void put_module(const struct synthesizer *to, int32_t pid,
		       const struct loaded_module *module)
{
	put_map(to, pid, (struct mapping){ .start = module->start, .size = module->size },
		&module->build_id, module->path);
}

static void put_system(const struct synthesizer *to, int32_t pid, const char *name,
		       const struct kernel_layout *layout)
{
	/* As in perf, the offset is the address of the reference symbol in the map's name. */
	struct mapping text = { layout->start, FILE_OFFSET(layout->start.value), layout->size };
	char path[64];

	if (layout->start.value) {
		snprintf(path, sizeof(path), "%s%s", name, layout->reference_symbol);
		put_map(to, pid, text, &layout->build_id, path);
	}
	vec_for_each(module, &layout->modules)
		put_module(to, pid, module);
}

void snapshot_kernel(const struct synthesizer *to, const struct kernel_layout *layout)
{
	put_system(to, HOST_PID, HOST_KERNEL_NAME, layout);
}

void snapshot_module(const struct synthesizer *to, const struct loaded_module *module)
{
	put_module(to, HOST_PID, module);
}

void snapshot_module_gone(const struct synthesizer *to, const char *name, struct runtime_addr start,
			  uint64_t size)
{
	struct ksymbol_record withdrawal = {
		.start = start,
		.size = (uint32_t)size,
		.kind = PERF_RECORD_KSYMBOL_TYPE_OOL,
		.is_unregister = true,
		.name = name,
	};

	/* Withdraw it twice, since perf makes a map of each of the two records of put_map(). */
	synthesize_ksymbol(to, &withdrawal);
	synthesize_ksymbol(to, &withdrawal);
}

void snapshot_init_code(const struct synthesizer *to, struct runtime_addr module,
			struct runtime_addr start, uint64_t size)
{
	struct mmap_record mmap = {
		.pid = HOST_PID,
		.mapping = { start, FILE_OFFSET(module.value), size },
		.path = MODULE_INIT_SECTION,
	};

	synthesize_plain_mmap(to, MODE_KERNEL, &mmap);
}

uint32_t snapshot_generated_function(const struct synthesizer *to,
				     const struct generated_function *function,
				     const struct bpf_programs *programs)
{
	const struct bpf_function *fetched = bpf_programs_find(programs, function->start);
	struct ksymbol_record ksymbol = {
		.start = function->start,
		.size = (uint32_t)(fetched ? fetched->size : function->size),
		.kind = function->is_bpf ? PERF_RECORD_KSYMBOL_TYPE_BPF
					 : PERF_RECORD_KSYMBOL_TYPE_OOL,
		.name = function->name,
	};

	synthesize_ksymbol(to, &ksymbol);
	return ksymbol.size;
}

struct error *snapshot_bpf(const struct synthesizer *to)
{
	AUTO(bpf_programs_free) struct bpf_programs programs = { 0 };
	AUTO(kallsyms_free) struct kallsyms kallsyms = { 0 };
	AUTO(vec_free) struct generated_code code = { 0 };

	TRY(bpf_programs_fetch_new(&programs));
	if (programs.functions.count)
		TRY(error_tolerate(kallsyms_read(NULL, "/proc/kallsyms", &kallsyms)));
	TRY(generated_code_list(&kallsyms, NULL, &code));
	vec_for_each(function, &code.functions)
		snapshot_generated_function(to, function, &programs);
	return NULL;
}

static struct error *put_guest(const struct synthesizer *to, int32_t pid,
			       const struct kernel_layout_options *where,
			       const struct notifier *notifier)
{
	AUTO(kernel_layout_free) struct kernel_layout layout = { 0 };
	char name[48] = "[guest.kernel.kallsyms]";

	TRY(kernel_layout_read(where, &layout));
	if (pid != DEFAULT_GUEST_PID)
		snprintf(name, sizeof(name), "[guest.kernel.kallsyms.%d]", pid);
	if (!layout.start.value)
		notify(notifier, NOTICE_WARNING, "%s: no kallsyms gives its kernel's address",
		       name);
	put_system(to, pid, name, &layout);
	return NULL;
}

struct error *snapshot_guests(const struct synthesizer *to, const struct capture_options *options)
{
	AUTO(vec_free) struct number_set pids = { 0 };

	if (options->guestmount)
		TRY(number_set_add_directory(options->guestmount, &pids));
	vec_for_each(pid, &pids.list) {
		char root[PATH_MAX];

		snprintf(root, sizeof(root), "%s/%d", options->guestmount, *pid);
		TRY(put_guest(to, *pid, &(struct kernel_layout_options){ .root = root },
			      options->notifier));
	}

	struct kernel_layout_options named = {
		.has_no_root = true,
		.kallsyms = options->guest_kallsyms,
		.modules = options->guest_modules,
	};

	return named.kallsyms || named.modules
		       ? put_guest(to, DEFAULT_GUEST_PID, &named, options->notifier)
		       : NULL;
}
