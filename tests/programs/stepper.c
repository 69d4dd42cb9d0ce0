/*
 * Samples itself at known places in a known call chain, with no need for perf. On x86 it traps
 * after every instruction of work(); on arm64, which cannot step itself, at each TRAP().
 *
 * Usage: stepper CASE. It writes /proc/self/maps to standard error, and to standard output, for
 * each sample: 33 registers in perf's order, the size of the stack, and the stack.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

static const char *stack_top;
static volatile int is_stepping, sink;
static int (*volatile generated)(void (*)(void));
static const char *volatile wanted;

#ifdef __aarch64__
#define TRAP() __asm__ volatile("brk #0" ::: "memory")
/* stp x29, x30, [sp, #-32]!; mov x29, sp; blr x0; ldp x29, x30, [sp], #32; ret */
#define CALLER "\xfd\x7b\xbe\xa9\xfd\x03\x00\x91\x00\x00\x3f\xd6\xfd\x7b\xc2\xa8\xc0\x03\x5f\xd6"

static uintptr_t take_registers(mcontext_t *context, uint64_t *words)
{
	memcpy(words, context->regs, sizeof(context->regs));
	words[31] = context->sp;
	words[32] = context->pc;
	context->pc += 4;
	return context->sp;
}
#else
#define TRAP() __asm__ volatile("int3" ::: "memory")
#ifdef __x86_64__
/* push %rbp; mov %rsp, %rbp; call *%rdi; leave; ret */
#define CALLER "\x55\x48\x89\xe5\xff\xd7\xc9\xc3"
#define ORDER REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_RIP
#else
/* push %ebp; mov %esp, %ebp; sub $8, %esp; call *8(%ebp); leave; ret */
#define CALLER "\x55\x89\xe5\x83\xec\x08\xff\x55\x08\xc9\xc3"
#define ORDER REG_EAX, REG_EBX, REG_ECX, REG_EDX, REG_ESI, REG_EDI, REG_EBP, REG_ESP, REG_EIP
#endif

static uintptr_t take_registers(mcontext_t *context, uint64_t *words)
{
	const int order[] = { ORDER }, trap_flag = 0x100;

	for (int i = 0; i < 9; i++)
		words[i] = (uintptr_t)context->gregs[order[i]];
#ifdef __x86_64__
	memcpy(&words[16], context->gregs, 8 * sizeof(*words)); /* r8 to r15 */
#endif
	context->gregs[REG_EFL] &= ~trap_flag;
	context->gregs[REG_EFL] |= is_stepping ? trap_flag : 0;
	return (uintptr_t)words[7];
}
#endif

static void put(int fd, const void *data, size_t size)
{
	if (write(fd, data, size) != (ssize_t)size)
		_exit(1);
}

static void on_trap(int number, siginfo_t *info, void *context)
{
	uint64_t words[34] = { 0 };
	const char *stack = (char *)take_registers(&((ucontext_t *)context)->uc_mcontext, words);

	(void)number, (void)info;
	words[33] = (size_t)(stack_top - stack) & ~7U;
	put(1, words, sizeof(words));
	put(1, stack, words[33]);
}

NOINLINE void leaf(void)
{
	TRAP();
}

/* Its frame is both aligned and of variable size, which takes DWARF expressions on x86. */
NOINLINE void realigned(int size)
{
	volatile char fixed[64] __attribute__((aligned(64))), varying[size];

	fixed[0] = varying[0] = 1;
	leaf();
	sink += fixed[0] + varying[0];
}

#ifdef __ARM_FEATURE_SVE
/* Its frame holds vectors, whose size only the CPU knows. */
NOINLINE void scalable(void)
{
	__SVFloat64_t vector;

	__asm__ volatile("" : : "r"(&vector) : "memory");
	leaf();
	__asm__ volatile("" : : "r"(&vector) : "memory");
}
#endif

NOINLINE void work(void)
{
	struct timespec resolution;

	is_stepping = 1;
	TRAP();
	if (*wanted == 'l') /* "library": a PLT stub, the loader's lazy binding, and the vdso */
		clock_getres(CLOCK_MONOTONIC, &resolution);
	else if (*wanted == 'r')
		realigned(sink + 8);
#ifdef __ARM_FEATURE_SVE
	else if (*wanted == 'v') /* "vectors" */
		scalable();
#endif
	else
		leaf();
	is_stepping = 0;
}

NOINLINE void on_signal(int number)
{
	work();
	sink += number;
}

NOINLINE void on_fiber(void)
{
	work();
	sink++;
}

NOINLINE void *on_thread(void *argument)
{
	work();
	return argument;
}

/* Runs work() on a stack of its own, as "other-fiber", "other-thread" or "other-signal". */
NOINLINE void on_other_stack(void)
{
	static char memory[256 << 10] __attribute__((aligned(4096)));
	const stack_t stack = { .ss_sp = memory, .ss_size = sizeof(memory) };

	stack_top = memory + sizeof(memory);
	if (strstr(wanted, "signal")) {
		sigaltstack(&stack, NULL);
		raise(SIGUSR1);
	} else if (strstr(wanted, "thread")) {
		pthread_attr_t attributes;
		pthread_t thread;

		pthread_attr_init(&attributes);
		pthread_attr_setstack(&attributes, memory, sizeof(memory));
		pthread_create(&thread, &attributes, on_thread, NULL);
		pthread_join(thread, NULL);
	} else {
#ifdef __GLIBC__
		ucontext_t back, fiber;

		getcontext(&fiber);
		fiber.uc_stack = stack;
		fiber.uc_link = &back;
		makecontext(&fiber, on_fiber, 0);
		swapcontext(&back, &fiber);
#endif
	}
}

NOINLINE void middle(void)
{
	if (strncmp(wanted, "signal", 6) == 0)
		raise(SIGUSR1);
	else if (strncmp(wanted, "other", 5) == 0)
		on_other_stack();
	else if (strcmp(wanted, "jit") == 0)
		generated(work);
	else
		work();
	sink++;
}

NOINLINE __attribute__((noreturn)) void finish(void)
{
	char maps[256];
	int fd = open("/proc/self/maps", O_RDONLY);

	middle();
	for (ssize_t size; (size = read(fd, maps, sizeof(maps))) > 0;)
		put(2, maps, (size_t)size);
	_exit(0);
}

/* The call is its last instruction, so the return address lies outside it. */
NOINLINE void outer(void)
{
	finish();
}

int main(int count, char **arguments)
{
	char *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(code, CALLER, sizeof(CALLER));
	__builtin___clear_cache(code, code + sizeof(CALLER));
	generated = (int (*)(void (*)(void)))code;
	stack_top = (char *)arguments;
	wanted = arguments[count - 1];
	sigaction(SIGUSR1,
		  &(struct sigaction){ .sa_handler = on_signal,
				       .sa_flags = SA_ONSTACK |
						   (strstr(wanted, "info") ? SA_SIGINFO : 0) },
		  NULL);
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = on_trap, .sa_flags = SA_SIGINFO },
		  NULL);
	outer();
	return 1;
}
