#include "capture/probe_gate.h"

#include <assert.h>
#include <bpf/bpf.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/limits.h"
#include "capture/target.h"

/*
 * The map has a flag for each thread of the target: whether its hits count yet. A thread that was
 * there at the start is keyed by its tid, and a later one by the address of its task_struct, since
 * that is all that a fork tells without knowing the kernel's types. The two never collide.
 */
struct gate {
	struct probe_set *probes; /* owns the descriptors */
	int map_fd;
	struct stat namespace; /* ours; zeroed if it is the first pid namespace */
};

/* A program's variables, by their offset from the frame pointer. */
enum {
	TASK_SLOT = -8,
	TID_SLOT = -16,
	FLAG_SLOT = -24,
};

enum {
	CONTEXT_REGISTER = BPF_REG_6,
	SECOND_ARGUMENT = 8, /* of a raw tracepoint */
};

struct gate_program {
	const struct gate *gate;
	struct bpf_insn code[48];
	size_t count;
};

static void emit(struct gate_program *program, uint8_t code, uint8_t to, uint8_t from,
		 int16_t offset, int32_t value)
{
	assert(program->count < ARRAY_SIZE(program->code));

	struct bpf_insn *instruction = &program->code[program->count++];

	*instruction = (struct bpf_insn){ code, .off = offset, .imm = value };
	instruction->dst_reg = to & 0xfU;
	instruction->src_reg = from & 0xfU;
}

static void emit_constant(struct gate_program *program, uint8_t to, uint8_t kind, uint64_t value)
{
	emit(program, BPF_LD | BPF_IMM | BPF_DW, to, kind, 0, (int32_t)value);
	emit(program, 0, 0, 0, 0, (int32_t)(value >> 32));
}

static void emit_slot_address(struct gate_program *program, uint8_t to, int16_t slot)
{
	emit(program, BPF_ALU64 | BPF_MOV | BPF_X, to, BPF_REG_10, 0, 0);
	emit(program, BPF_ALU64 | BPF_ADD, to, 0, 0, slot);
}

static void emit_call(struct gate_program *program, enum bpf_func_id helper)
{
	emit(program, BPF_JMP | BPF_CALL, 0, 0, 0, (int32_t)helper);
}

/* Loads r0, which emit_save() and emit_return() take. */
static void emit_load(struct gate_program *program, uint8_t size, uint8_t base, int16_t offset)
{
	emit(program, BPF_LDX | BPF_MEM | size, BPF_REG_0, base, offset, 0);
}

static void emit_save(struct gate_program *program, int16_t slot)
{
	emit(program, BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, slot, 0);
}

static void emit_return(struct gate_program *program)
{
	emit(program, BPF_JMP | BPF_EXIT, 0, 0, 0, 0);
}

/* An update takes its value from FLAG_SLOT. */
static void emit_map_call(struct gate_program *program, enum bpf_func_id helper, int16_t key_slot)
{
	emit_constant(program, BPF_REG_1, BPF_PSEUDO_MAP_FD, (uint64_t)program->gate->map_fd);
	emit_slot_address(program, BPF_REG_2, key_slot);
	if (helper == BPF_FUNC_map_update_elem) {
		emit_slot_address(program, BPF_REG_3, FLAG_SLOT);
		emit(program, BPF_ALU64 | BPF_MOV, BPF_REG_4, 0, 0, BPF_ANY);
	}
	emit_call(program, helper);
}

/* Fills TASK_SLOT and TID_SLOT. In another pid namespace than ours, the tid is 0. */
static void emit_keys(struct gate_program *program)
{
	const struct stat *namespace = &program->gate->namespace;

	emit(program, BPF_ALU64 | BPF_MOV | BPF_X, CONTEXT_REGISTER, BPF_REG_1, 0, 0);
	emit_call(program, BPF_FUNC_get_current_task);
	emit_save(program, TASK_SLOT);
	if (namespace->st_ino) {
		emit_constant(program, BPF_REG_1, 0, namespace->st_dev);
		emit_constant(program, BPF_REG_2, 0, namespace->st_ino);
		emit_slot_address(program, BPF_REG_3, TID_SLOT);
		emit(program, BPF_ALU64 | BPF_MOV, BPF_REG_4, 0, 0, sizeof(struct bpf_pidns_info));
		emit_call(program, BPF_FUNC_get_ns_current_pid_tgid);
		emit_load(program, BPF_W, BPF_REG_10, TID_SLOT);
	} else {
		emit_call(program, BPF_FUNC_get_current_pid_tgid);
		emit(program, BPF_ALU | BPF_MOV | BPF_X, BPF_REG_0, BPF_REG_0, 0, 0);
	}
	emit_save(program, TID_SLOT);
}

/* Returns 0 unless the current thread is the target's, and otherwise loads its flag. */
static void emit_lookup(struct gate_program *program)
{
	emit_map_call(program, BPF_FUNC_map_lookup_elem, TASK_SLOT);

	size_t branch = program->count;

	emit(program, BPF_JMP | BPF_JNE, BPF_REG_0, 0, 0, 0);
	emit_map_call(program, BPF_FUNC_map_lookup_elem, TID_SLOT);
	emit(program, BPF_JMP | BPF_JNE, BPF_REG_0, 0, 1, 0);
	emit_return(program);
	program->code[branch].off = (int16_t)(program->count - branch - 1);
	emit_load(program, BPF_DW, BPF_REG_0, 0);
}

static void on_fork(struct gate_program *program)
{
	emit_lookup(program);
	emit_save(program, FLAG_SLOT);
	emit_load(program, BPF_DW, CONTEXT_REGISTER, SECOND_ARGUMENT);
	emit_save(program, TASK_SLOT);
	emit_map_call(program, BPF_FUNC_map_update_elem, TASK_SLOT);
}

static void on_exec(struct gate_program *program)
{
	/* A thread that calls exec takes its process's id. The tracepoint has its former one. */
	if (!program->gate->namespace.st_ino) {
		emit_load(program, BPF_DW, CONTEXT_REGISTER, SECOND_ARGUMENT);
		emit_save(program, TID_SLOT);
	}
	emit_lookup(program);
	emit(program, BPF_ST | BPF_MEM | BPF_DW, BPF_REG_10, 0, FLAG_SLOT, true);
	emit_map_call(program, BPF_FUNC_map_update_elem, TASK_SLOT);
	emit_map_call(program, BPF_FUNC_map_delete_elem, TID_SLOT);
}

static void on_thread_exit(struct gate_program *program)
{
	emit_lookup(program);
	emit_map_call(program, BPF_FUNC_map_delete_elem, TASK_SLOT);
	emit_map_call(program, BPF_FUNC_map_delete_elem, TID_SLOT);
}

/* Takes the result of a libbpf call that makes a descriptor. */
static struct error *keep(const struct gate *gate, int fd)
{
	if (fd == -EPERM || fd == -EACCES)
		return error_new(
			ERROR_SYSTEM,
			"a probe takes root, and bpf(2) to follow new threads and children; "
			"with -a or --no-inherit it needs no bpf(2)");
	if (fd < 0)
		return error_system(-fd,
				    "cannot load the BPF programs by which a probe follows new "
				    "threads and children; -a and --no-inherit need none");

	struct error *error = vec_push(&gate->probes->gate_fds, fd);

	if (error)
		close(fd);
	return error;
}

static struct error *load(const struct gate *gate, enum bpf_prog_type type,
			  void (*emit_body)(struct gate_program *program), int *fd)
{
	struct gate_program program = { gate };

	emit_keys(&program);
	emit_body(&program);
	emit_return(&program);
	/* Only a program whose licence agrees with the GPL may ask for the current task. */
	*fd = bpf_prog_load(type, "perfsym_gate", "Dual BSD/GPL", program.code, program.count,
			    NULL);
	return keep(gate, *fd);
}

static struct error *follow(const struct gate *gate, const char *tracepoint,
			    void (*emit_body)(struct gate_program *program))
{
	int fd;

	TRY(load(gate, BPF_PROG_TYPE_RAW_TRACEPOINT, emit_body, &fd));
	return keep(gate, bpf_raw_tracepoint_open(tracepoint, fd));
}

static struct error *add_thread(const struct gate *gate, int32_t tid, bool counts)
{
	uint64_t key = (uint64_t)tid, flag = counts;
	struct stat namespace;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/pid", tid);
	if (stat(path, &namespace) != 0 && errno == ENOENT)
		return NULL;
	if (gate->namespace.st_ino && stat(path, &namespace) == 0 &&
	    !is_same_file(&namespace, &gate->namespace))
		return error_new(ERROR_UNSUPPORTED,
				 "a probe cannot follow thread %d from one container into another; "
				 "run on the host or beside it, or use --no-inherit",
				 tid);

	int result = bpf_map_update_elem(gate->map_fd, &key, &flag, BPF_ANY);

	return result ? error_system(-result, "a probe cannot follow thread %d", tid) : NULL;
}

static struct error *make_gate(struct probe_set *probes, const struct number_set *threads,
			       bool awaits_exec, int *fd)
{
	struct gate gate = { probes };

	if (is_in_pid_namespace() && stat("/proc/self/ns/pid", &gate.namespace) != 0)
		return error_system(errno, "/proc/self/ns/pid");
	gate.map_fd = bpf_map_create(BPF_MAP_TYPE_HASH, "perfsym_threads", sizeof(uint64_t),
				     sizeof(uint64_t), LIMIT_PROBED_THREADS, NULL);
	TRY(keep(&gate, gate.map_fd));
	TRY(follow(&gate, "sched_process_exit", on_thread_exit));
	TRY(follow(&gate, "sched_process_exec", on_exec));
	TRY(follow(&gate, "sched_process_fork", on_fork));
	vec_for_each(tid, &threads->list)
		TRY(add_thread(&gate, *tid, !awaits_exec));
	return load(&gate, BPF_PROG_TYPE_KPROBE, emit_lookup, fd);
}

struct error *probe_gate_install(struct event_list *events, const struct number_set *threads,
				 bool awaits_exec)
{
	int fd = 0;

	vec_for_each(request, &events->requests) {
		if (request->is_member && !request->probe != !request[-1].probe)
			return error_new(
				ERROR_USAGE,
				"%s and %s can share a group only with -a or --no-inherit, "
				"since the kernel cannot hand a probe on to new threads",
				request[-1].name, request->name);
		if (!request->probe)
			continue;
		if (!fd)
			TRY(make_gate(&events->probes, threads, awaits_exec, &fd));
		request->probe->gate_fd = fd;
		request->is_system_wide = true;
	}
	return NULL;
}
