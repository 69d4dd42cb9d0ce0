/* Marks that say how --off-cpu found each thread, and where a blocked one was waiting. */
#include <unistd.h>

#include "capture/settings.h"
#include "object/user/process_memory.h"
#include "record/live/snapshot.h"
#include "recording/sched_events.h"

enum {
	MOST_STACK_BYTES = 32 * KIB,
	X86_STACK_POINTER = 7, /* perf's numbers of the registers */
	X86_INSTRUCTION_POINTER = 8,
};

struct state_snapshot {
	struct text *out;
	const struct event *mark;
	struct event_clock clock;
	bool is_in_namespace;
	uint64_t chain[2], registers[64];
	uint64_t stack[MOST_STACK_BYTES / sizeof(uint64_t)];
};

/* The last two words of the file are the stack pointer and the ip, unless the thread is running. */
static void find_place(int32_t tid, uint64_t *stack_pointer, uint64_t *ip)
{
	struct kernel_setting call;
	struct slice word;

	if (!kernel_setting_read(&call, NULL, "/proc/%d/task/%d/syscall", tid, tid))
		return;

	struct slice rest = slice_of(call.text);

	scan_word(&rest, &word);
	for (uint64_t number; scan_hex(&rest, &number); *ip = number)
		*stack_pointer = *ip;
}

/* Only on x86-64 are these two registers enough to begin unwinding. */
static void copy_stack(struct state_snapshot *snapshot, uint64_t stack_pointer,
		       struct sample *sample)
{
	const struct perf_event_attr *attr = &snapshot->mark->attr;

	if (arch_of_this_machine() != ARCH_X86_64 || !attr->sample_stack_user ||
	    stack_pointer <= UINT32_MAX)
		return;

	int fd = process_memory_fd(sample->tid);

	if (fd < 0)
		return;

	size_t most = MIN(attr->sample_stack_user, sizeof(snapshot->stack)) / sizeof(uint64_t);
	size_t words = process_memory_read_words(fd, stack_pointer, snapshot->stack, most);

	close(fd);
	if (!words)
		return;
	snapshot->registers[X86_STACK_POINTER] = stack_pointer;
	snapshot->registers[X86_INSTRUCTION_POINTER] = sample->ip.value;
	sample->user_registers =
		(struct sample_registers){ PERF_SAMPLE_REGS_ABI_64, attr->sample_regs_user,
					   snapshot->registers };
	sample->user_stack =
		(struct bytes){ (const uint8_t *)snapshot->stack, words * sizeof(uint64_t) };
	sample->chain_length = 0;
}

static void put_state(struct state_snapshot *snapshot, int32_t tid)
{
	struct sample sample = { .tid = tid, .period = 1, .chain = snapshot->chain };
	struct kernel_setting status;
	uint64_t stack_pointer = 0;

	if (!kernel_setting_read(&status, NULL, "/proc/%d/task/%d/status", tid, tid))
		return;

	const char *state = strstr(status.text, "\nState:\t");

	sample.pid = kernel_setting_field(&status, "\nTgid:");
	if (!state || !sample.pid)
		return;

	struct off_cpu_mark mark = { (uint8_t)state[strlen("\nState:\t")],
				     snapshot->is_in_namespace ? 0 : (uint32_t)tid };

	if (mark.letter != 'R')
		find_place(tid, &stack_pointer, &sample.ip.value);
	snapshot->chain[0] = PERF_CONTEXT_USER;
	snapshot->chain[1] = sample.ip.value;
	sample.chain_length = sample.ip.value ? ARRAY_SIZE(snapshot->chain) : 0;
	copy_stack(snapshot, stack_pointer, &sample);
	sample.raw = (struct bytes){ (const uint8_t *)&mark, sizeof(mark) };
	/* If the thread has moved meanwhile, it has a record before this time, which outranks this.
	 */
	sample.time = event_clock_now(snapshot->clock);
	synthesize_sample(snapshot->out, snapshot->mark, MODE_USER, &sample);
}

static struct error *put_process_states(struct state_snapshot *snapshot, int32_t pid)
{
	AUTO(vec_free) struct number_set threads = { 0 };

	TRY(error_tolerate(process_threads(pid, &threads)));
	vec_for_each(tid, &threads.list)
		put_state(snapshot, *tid);
	return NULL;
}

struct error *snapshot_states(struct text *out, const struct event *mark,
			      const struct resolved_target *target, struct event_clock clock)
{
	AUTO_FREE struct state_snapshot *snapshot = TRY_ALLOC(malloc(sizeof(*snapshot)));
	AUTO(vec_free) struct number_set processes = { 0 };

	*snapshot = (struct state_snapshot){ out, mark, clock, is_in_pid_namespace() };
	if (target->kind == TARGET_THREADS)
		vec_for_each(tid, &target->threads.list)
			put_state(snapshot, *tid);
	if (target->kind == TARGET_CPUS)
		TRY(number_set_add_directory("/proc", &processes));
	vec_for_each(pid, &processes.list)
		TRY(put_process_states(snapshot, *pid));
	return NULL;
}
