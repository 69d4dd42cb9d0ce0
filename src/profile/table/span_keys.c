#include "profile/table/span_keys.h"

#include <seccomp.h>

#include "session/session.h"

enum {
	/* The flags of lock:contention_begin. */
	LOCK_SPINS = 1 << 0,
	LOCK_READS = 1 << 1,
	LOCK_WRITES = 1 << 2,
	LOCK_IS_RT = 1 << 3,
	LOCK_IS_PER_CPU = 1 << 4,
	LOCK_IS_MUTEX = 1 << 5,

	MINOR_BITS = 20, /* of the kernel's own dev_t */
	MAX_ERRNO = 4095,
	FIRST_KERNEL_ERRNO = 512,
	X32_SYSCALL_BIT = 1 << 30,
};

/* Returns NULL, and leaves the value as "N/A", if the sample is no span of this kind. */
static const struct span *span_of_kind(const struct key_query *query, enum span_kind kind)
{
	const struct span *span = query->sample->span;

	return span && span->kind == kind ? span : NULL;
}

static struct error *scratch_is_value(const struct key_query *query, struct key_value *value)
{
	value->text = text_string(query->scratch);
	return NULL;
}

struct error *read_caller(const struct key_query *query, struct key_value *value)
{
	bool is_of_lock = span_of_kind(query, SPAN_LOCK);
	const struct stack_entry *caller;

	if (is_of_lock)
		TRY(blame_lock_caller(query->lock_text, query->sample, &caller));
	else
		caller = blame_caller(query->sample);
	if (caller)
		put_blamed_function(query->scratch, caller, is_of_lock);
	else
		text_puts(query->scratch, "[unknown]");
	return scratch_is_value(query, value);
}

static struct error *read_waker_as(const struct key_query *query, bool with_tid,
				   struct key_value *value)
{
	const struct span *span = query->sample->span;
	const struct resolved_sample *wake;

	if (!span || !thread_state_is_wait(span->state) || span->state == THREAD_RUNNABLE)
		return NULL;
	value->text = "[unknown]";
	TRY(session_resolve_end(query->session, query->worker, span, &wake));
	if (!wake)
		return NULL;
	put_waker(query->scratch, waker_of(span), with_tid);
	/* Without a stack, the function would always be the scheduler's. */
	if (wake->depth > 1) {
		text_put_char(query->scratch, ' ');
		put_blamed_function(query->scratch, blame_waker(wake), false);
	}
	return scratch_is_value(query, value);
}

struct error *read_waker(const struct key_query *query, struct key_value *value)
{
	return read_waker_as(query, true, value);
}

struct error *read_waker_comm(const struct key_query *query, struct key_value *value)
{
	return read_waker_as(query, false, value);
}

struct error *read_lock(const struct key_query *query, struct key_value *value)
{
	const struct span *span = span_of_kind(query, SPAN_LOCK);

	if (!span)
		return NULL;
	TRY(session_put_symbol(query->session, query->sample, MODE_KERNEL,
			       RUNTIME_ADDR(span->subject), query->scratch));
	if (!query->scratch->size) {
		text_puts(query->scratch, "0x");
		text_put_hex(query->scratch, span->subject, 0);
	}
	value->rank = (int64_t)span->subject;
	return scratch_is_value(query, value);
}

struct error *read_lock_type(const struct key_query *query, struct key_value *value)
{
	static const char *const names[] = {
		[0] = "semaphore",
		[LOCK_SPINS] = "spinlock",
		[LOCK_SPINS | LOCK_READS] = "rwlock:R",
		[LOCK_SPINS | LOCK_WRITES] = "rwlock:W",
		[LOCK_READS] = "rwsem:R",
		[LOCK_WRITES] = "rwsem:W",
		[LOCK_IS_RT] = "rt-mutex",
		[LOCK_IS_RT | LOCK_READS] = "rwlock-rt:R",
		[LOCK_IS_RT | LOCK_WRITES] = "rwlock-rt:W",
		[LOCK_IS_PER_CPU | LOCK_READS] = "pcpu-sem:R",
		[LOCK_IS_PER_CPU | LOCK_WRITES] = "pcpu-sem:W",
		[LOCK_IS_MUTEX] = "mutex",
		[LOCK_IS_MUTEX | LOCK_SPINS] = "mutex",
	};
	const struct span *span = span_of_kind(query, SPAN_LOCK);

	if (span)
		value->text = NAME_IN(names, span->flags, "unknown");
	return NULL;
}

struct error *read_lock_class(const struct key_query *query, struct key_value *value)
{
	TRY(read_lock_type(query, value));
	text_put(query->scratch, value->text, strcspn(value->text, ":"));
	return scratch_is_value(query, value);
}

/* Every 64-bit process has code above 4 GiB, if only the vdso. */
static bool is_32_bit(const struct thread_context *context)
{
	const struct maps *maps = context->spaces[MODE_USER].maps;

	return maps && !maps_find_from(maps, RUNTIME_ADDR(1ULL << 32));
}

/* Returns libseccomp's token for the table that a number is from, or 0. */
static uint32_t syscall_table(enum arch arch, bool is_compat, uint64_t number)
{
	switch (arch) {
	case ARCH_X86_64:
		return number & X32_SYSCALL_BIT ? SCMP_ARCH_X32
		       : is_compat		? SCMP_ARCH_X86
						: SCMP_ARCH_X86_64;
	case ARCH_I386:
		return SCMP_ARCH_X86;
	case ARCH_ARM64:
		return is_compat ? SCMP_ARCH_ARM : SCMP_ARCH_AARCH64;
	case ARCH_ARM:
		return SCMP_ARCH_ARM;
	case ARCH_POWERPC64:
		return is_compat ? SCMP_ARCH_PPC : SCMP_ARCH_PPC64;
	case ARCH_POWERPC:
		return SCMP_ARCH_PPC;
	case ARCH_RISCV64:
		return is_compat ? 0 : SCMP_ARCH_RISCV64;
	case ARCH_S390:
		return SCMP_ARCH_S390X;
	case ARCH_UNKNOWN:
	case ARCH_RISCV32:
	case ARCH_MIPS:
	case ARCH_LOONGARCH:
		break;
	}
	return 0;
}

struct error *read_syscall(const struct key_query *query, struct key_value *value)
{
	const struct span *span = span_of_kind(query, SPAN_SYSCALL);
	struct table *names = &query->syscalls->by_number;

	if (!span)
		return NULL;

	uint32_t table = syscall_table(session_info(query->session)->arch,
				       is_32_bit(query->sample->context), span->subject);
	uint64_t key = hash_pair(table, (uint32_t)span->subject);

	/* libseccomp has negative numbers of its own. */
	if (table && span->subject <= INT32_MAX && !table_get(names, key)) {
		TRY(table_reserve(names, 1));
		errno = 0;

		char *name = seccomp_syscall_resolve_num_arch(table, (int)span->subject);

		TRY(name ? table_add(names, key, name) : error_if_starved());
	}
	if (span->subject <= INT32_MAX && (value->text = table_get(names, key)))
		return NULL;
	text_puts(query->scratch, "syscall_");
	text_put_signed(query->scratch, (int64_t)span->subject, 0);
	return scratch_is_value(query, value);
}

void syscall_names_free(struct syscall_names *names)
{
	char *name;

	table_for_each(name, &names->by_number)
		free(name);
	table_free(&names->by_number);
}

struct error *read_errno(const struct key_query *query, struct key_value *value)
{
	/* These never reach a program, but the tracepoint comes before they are replaced. */
	static const char *const restarts[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
						"ENOIOCTLCMD", "ERESTART_RESTARTBLOCK" };
	const struct span *span = query->sample->span;

	if (!span || span->kind < SPAN_LOCK || span->kind > SPAN_BLOCK)
		return NULL;

	uint64_t errnum = -span->result;

	if (!errnum || errnum > MAX_ERRNO) {
		value->text = "-";
		return NULL;
	}
	value->rank = (int64_t)errnum;
	value->text = NAME_IN(restarts, errnum - FIRST_KERNEL_ERRNO, strerrorname_np((int)errnum));
	if (value->text)
		return NULL;
	text_put_unsigned(query->scratch, errnum, 0);
	return scratch_is_value(query, value);
}

struct error *read_device(const struct key_query *query, struct key_value *value)
{
	const struct span *span = span_of_kind(query, SPAN_BLOCK);

	if (!span)
		return NULL;
	text_put_unsigned(query->scratch, span->subject >> MINOR_BITS, 0);
	text_put_char(query->scratch, ':');
	text_put_unsigned(query->scratch, span->subject & ((1 << MINOR_BITS) - 1), 0);
	value->rank = (int64_t)span->subject;
	return scratch_is_value(query, value);
}
