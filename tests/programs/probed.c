/*
 * A program to probe. Each word that it is given does one thing a known number of times, and it
 * exits with 0 only if all of them worked.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noinline, used))
#define BARRIER() __asm__ volatile("" ::: "memory")

/* The note that <sys/sdt.h> writes. */
#define MARKER(provider, name, semaphore)                                                          \
	__asm__ volatile("990: nop\n"                                                              \
			 ".pushsection .note.stapsdt, \"?\", \"note\"\n.balign 4\n"                \
			 ".4byte 992f - 991f, 994f - 993f, 3\n"                                    \
			 "991: .asciz \"stapsdt\"\n992: .balign 4\n"                               \
			 "993: .8byte 990b + " MOVED ", markers_base + " MOVED ", " semaphore "\n" \
			 ".asciz \"" provider "\", \"" name "\", \"\"\n"                           \
			 "994: .balign 4\n.popsection")
#ifndef MOVED
#define MOVED "0" /* by how much the notes are out of date */
#endif
__asm__(".pushsection .stapsdt.base, \"a\"\nmarkers_base: .space 1\n.popsection");

__attribute__((section(".probes"), used)) volatile unsigned short guarded_semaphore;

volatile long total, watched, neighbour;
volatile char table[100] __attribute__((aligned(8)));
static jmp_buf way_out;

KEPT void leaf(long amount)
{
	total += amount;
}

static inline __attribute__((always_inline)) void everywhere(long amount)
{
	total += amount; /* in everywhere */
	total ^= 1;
}

KEPT void first_user(void)
{
	everywhere(1);
	leaf(1);
	everywhere(2);
}

KEPT void second_user(int times)
{
	for (int i = 0; i < times; i++) { /* the loop */
		everywhere(i);		  /* in the loop */
		BARRIER();
	}
	/* no code */
}

KEPT void nap(void)
{
	usleep(2000);
	BARRIER();
}

/* If it `escapes`, the innermost call jumps back into the outermost, and those between never
 * return. */
KEPT void descend(int depth, int escapes, int is_outermost)
{
	if (!depth && escapes)
		longjmp(way_out, 1);
	if (depth && !(is_outermost && escapes && setjmp(way_out)))
		descend(depth - 1, escapes, 0);
	BARRIER();
}

KEPT void mark(void)
{
	MARKER("shop", "order__done", "0");
	MARKER("shop", "order__done", "0");
	MARKER("bank", "paid", "0");
	MARKER("shop", "paid", "0");
	if (guarded_semaphore)
		MARKER("shop", "guarded", "guarded_semaphore + " MOVED);
}

static void *call_leaf(void *times)
{
	for (long i = 0; i < (long)times; i++)
		leaf(i);
	return NULL;
}

static void await_child(pid_t child)
{
	int status;

	if (child < 0 || waitpid(child, &status, 0) != child || status)
		exit(1);
}

/* leaf() is called 10 times here, 100 in a thread, 1,000 in a child and 7 after an exec. */
static void family(char *self)
{
	pthread_t thread;

	call_leaf((void *)10);
	if (pthread_create(&thread, NULL, call_leaf, (void *)100) || pthread_join(thread, NULL))
		exit(1);

	pid_t child = fork();

	if (!child) {
		call_leaf((void *)1000);
		execl(self, self, "seven", NULL);
		_exit(1);
	}
	await_child(child);
}

/* Moves a thread from CPU to CPU while it calls leaf() 20,000 times. */
static void wander(void)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, call_leaf, (void *)20000))
		exit(1);
	for (int cpu = 0; pthread_tryjoin_np(thread, NULL); cpu = !cpu) {
		cpu_set_t one = { 0 };

		CPU_SET(cpu, &one);
		pthread_setaffinity_np(thread, sizeof(one), &one);
	}
}

/* `watched` is written 5 times here and 3 in a child, and its namesake after an exec. */
static void write_variables(char *self)
{
	for (int i = 0; i < 5; i++)
		table[16] = (char)(watched = neighbour = i);

	pid_t child = fork();

	if (!child) {
		for (int i = 0; i < 3; i++)
			watched = i;
		execl(self, self, "seven", NULL);
		_exit(1);
	}
	await_child(child);
}

static void act(char *self, const char *word)
{
	char byte = '\n';

	if (!strcmp(word, "family"))
		family(self);
	if (!strcmp(word, "wander"))
		wander();
	if (!strcmp(word, "variables"))
		write_variables(self);
	for (int i = 0; i < 7 && !strcmp(word, "seven"); i++)
		leaf(watched = i);
	if (!strcmp(word, "inlined")) {
		first_user();
		second_user((int)strlen(word));
	}
	for (int i = 0; i < 3 && !strcmp(word, "naps"); i++)
		nap();
	if (!strcmp(word, "recursion"))
		descend(4, 0, 1);
	if (!strcmp(word, "deep"))
		descend(99, 0, 1);
	if (!strcmp(word, "escape"))
		descend(4, 1, 1);
	for (int i = 0; i < 3 && !strcmp(word, "markers"); i++)
		mark();
	for (int i = 0; i < 9 && !strcmp(word, "getppid"); i++)
		getppid();
	if (!strcmp(word, "nobody") && setuid(65534))
		exit(1);
	if (!strcmp(word, "wait") && (write(1, &byte, 1) != 1 || read(0, &byte, 1) != 1))
		exit(1);
}

int main(int count, char **words)
{
	for (int i = 1; i < count; i++)
		act(words[0], words[i]);
	return 0;
}
