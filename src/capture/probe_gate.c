/*
 * The map has a flag for each thread of the target: whether its hits count yet. A thread that was
 * there at the start is keyed by its tid, and a later one by the address of its task_struct, since
 * that is all that a fork tells without knowing the kernel's types. The two never collide.
 */
#include "capture/probe_gate.h"

#include <errno.h>
#include <stdio.h>

#include "base/limits.h"
#include "capture/bpf_listing.h"

enum {
	TASK_SLOT = -8,
	TID_SLOT = -16,
	FLAG_SLOT = -24,

	SECOND_ARGUMENT = 8, /* in a raw tracepoint's context */
};

/* An update takes its value from FLAG_SLOT. */
static void emit_map_call(struct bpf_listing *listing, const struct probe_gate *gate,
			  enum bpf_func_id helper, int16_t key_slot)
{
	emit_map(listing, BPF_REG_1, gate->map_fd);
	emit_slot_address(listing, BPF_REG_2, key_slot);
	if (helper == BPF_FUNC_map_update_elem) {
		emit_slot_address(listing, BPF_REG_3, FLAG_SLOT);
		emit_number(listing, BPF_REG_4, BPF_ANY);
	}
	emit_call(listing, helper);
}

/* Fills TASK_SLOT and TID_SLOT. In another pid namespace than ours, the tid is 0. */
static void emit_keys(struct bpf_listing *listing, const struct probe_gate *gate)
{
	emit_call(listing, BPF_FUNC_get_current_task);
	emit_save(listing, BPF_DW, TASK_SLOT);
	if (gate->namespace.st_ino) {
		emit_number(listing, BPF_REG_1, gate->namespace.st_dev);
		emit_number(listing, BPF_REG_2, gate->namespace.st_ino);
		emit_slot_address(listing, BPF_REG_3, TID_SLOT);
		emit_number(listing, BPF_REG_4, sizeof(struct bpf_pidns_info));
		emit_call(listing, BPF_FUNC_get_ns_current_pid_tgid);
		emit_load(listing, BPF_W, BPF_FRAME, TID_SLOT);
	} else {
		emit_call(listing, BPF_FUNC_get_current_pid_tgid);
		emit(listing, BPF_ALU | BPF_MOV | BPF_X, BPF_REG_0, BPF_REG_0, 0, 0);
	}
	emit_save(listing, BPF_DW, TID_SLOT);
}

/* Returns 0 unless one of the keys is in the map, and otherwise loads its flag. */
static void emit_lookup(struct bpf_listing *listing, const struct probe_gate *gate)
{
	emit_map_call(listing, gate, BPF_FUNC_map_lookup_elem, TASK_SLOT);

	size_t branch = listing->count;

	emit(listing, BPF_JMP | BPF_JNE, BPF_REG_0, 0, 0, 0);
	emit_map_call(listing, gate, BPF_FUNC_map_lookup_elem, TID_SLOT);
	emit_require(listing, BPF_JNE, 0);
	listing->code[branch].off = (int16_t)(listing->count - branch - 1);
	emit_load(listing, BPF_DW, BPF_REG_0, 0);
}

void probe_gate_emit_test(struct bpf_listing *listing, const struct probe_gate *gate)
{
	emit_keys(listing, gate);
	emit_lookup(listing, gate);
	emit_require(listing, BPF_JNE, 0);
}

static void on_fork(struct bpf_listing *listing, const struct probe_gate *gate)
{
	emit_lookup(listing, gate);
	emit_save(listing, BPF_DW, FLAG_SLOT);
	emit_load(listing, BPF_DW, BPF_CONTEXT, SECOND_ARGUMENT);
	emit_save(listing, BPF_DW, TASK_SLOT);
	emit_map_call(listing, gate, BPF_FUNC_map_update_elem, TASK_SLOT);
}

static void on_exec(struct bpf_listing *listing, const struct probe_gate *gate)
{
	/* A thread that calls exec takes its process's id. The tracepoint has its former one. */
	if (!gate->namespace.st_ino) {
		emit_load(listing, BPF_DW, BPF_CONTEXT, SECOND_ARGUMENT);
		emit_save(listing, BPF_DW, TID_SLOT);
	}
	emit_lookup(listing, gate);
	emit(listing, BPF_ST | BPF_MEM | BPF_DW, BPF_FRAME, 0, FLAG_SLOT, true);
	emit_map_call(listing, gate, BPF_FUNC_map_update_elem, TASK_SLOT);
	emit_map_call(listing, gate, BPF_FUNC_map_delete_elem, TID_SLOT);
}

static void on_thread_exit(struct bpf_listing *listing, const struct probe_gate *gate)
{
	emit_lookup(listing, gate);
	emit_map_call(listing, gate, BPF_FUNC_map_delete_elem, TASK_SLOT);
	emit_map_call(listing, gate, BPF_FUNC_map_delete_elem, TID_SLOT);
}

static struct error *follow(struct probe_set *probes, const struct probe_gate *gate,
			    const char *tracepoint,
			    void (*emit_body)(struct bpf_listing *, const struct probe_gate *))
{
	struct bpf_listing listing = bpf_listing_begin();

	emit_keys(&listing, gate);
	emit_body(&listing, gate);
	emit_return_zero(&listing);

	int fd = bpf_listing_load(&listing, BPF_PROG_TYPE_RAW_TRACEPOINT);

	TRY(probe_set_keep(probes, fd));
	return probe_set_keep(probes, bpf_raw_tracepoint_open(tracepoint, fd));
}

static struct error *add_thread(const struct probe_gate *gate, int32_t tid, bool counts)
{
	uint64_t key = (uint64_t)tid, flag = counts;
	struct stat namespace = gate->namespace;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/pid", tid);
	if (stat(path, &namespace) != 0 && errno == ENOENT)
		return NULL;
	if (gate->namespace.st_ino && !is_same_file(&namespace, &gate->namespace))
		return error_new(
			ERROR_UNSUPPORTED,
			"thread %d is in a container within ours; run beside it or on the host",
			tid);
	if (bpf_map_update_elem(gate->map_fd, &key, &flag, BPF_ANY) != 0)
		return error_system(errno, "thread %d", tid);
	return NULL;
}

struct error *probe_gate_make(struct probe_set *probes, const struct resolved_target *target,
			      bool inherits, struct probe_gate *gate)
{
	struct bpf_listing listing = bpf_listing_begin();
	size_t capacity = inherits ? LIMIT_PROBED_THREADS : 2 * target->threads.list.count;

	*gate = (struct probe_gate){ 0 };
	if (is_in_pid_namespace() && stat("/proc/self/ns/pid", &gate->namespace) != 0)
		return error_system(errno, "/proc/self/ns/pid");
	gate->map_fd = bpf_map_create(BPF_MAP_TYPE_HASH, "perfsym_threads", sizeof(uint64_t),
				      sizeof(uint64_t), (uint32_t)capacity, NULL);
	TRY(probe_set_keep(probes, gate->map_fd));
	TRY(follow(probes, gate, "sched_process_exit", on_thread_exit));
	TRY(follow(probes, gate, "sched_process_exec", on_exec));
	if (inherits)
		TRY(follow(probes, gate, "sched_process_fork", on_fork));
	vec_for_each(tid, &target->threads.list)
		TRY(add_thread(gate, *tid, target->kind != TARGET_COMMAND));
	probe_gate_emit_test(&listing, gate);
	emit_return(&listing);
	gate->program_fd = bpf_listing_load(&listing, BPF_PROG_TYPE_KPROBE);
	return probe_set_keep(probes, gate->program_fd);
}

static struct error *explain(struct error *error)
{
	if (error->errnum != EPERM && error->errnum != EACCES)
		return error_wrap(error, "a probe cannot follow new threads and children, which "
					 "-a and --no-inherit do not need");
	error_free(error);
	return error_new(ERROR_SYSTEM,
			 "a probe takes root, and bpf(2) to follow new threads and children; "
			 "with -a or --no-inherit it needs no bpf(2)");
}

static bool needs_gate(const struct event_request *request, bool inherits)
{
	return request->probe && (request->chose_inherit ? request->attr.inherit : inherits);
}

struct error *probe_gate_add(struct event_list *events, const struct resolved_target *target,
			     bool inherits)
{
	struct probe_gate gate = { 0 };

	vec_for_each(request, &events->requests) {
		bool is_gated = needs_gate(request, inherits);

		if (request->is_member &&
		    is_gated != (request[-1].probe && request[-1].is_system_wide))
			return error_new(
				ERROR_USAGE,
				"%s and %s can share a group only with -a or --no-inherit, "
				"since the kernel cannot hand a probe on to new threads",
				request[-1].name, request->name);
		if (!is_gated)
			continue;

		struct error *error =
			gate.map_fd ? NULL : probe_gate_make(&events->probes, target, true, &gate);

		if (error)
			return explain(error);
		request->probe->gate = gate;
		request->is_system_wide = true;
	}
	return NULL;
}
