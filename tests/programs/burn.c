/*
 * Uses CPU time in known places: burn MILLISECONDS [threads | fork | faults | hash DRIVER | bpf]
 * It prints a line once it has begun.
 */
#include <linux/bpf.h>
#include <linux/if_alg.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef LEAF
#define LEAF burn_leaf
#endif
#define KEEP __attribute__((noipa))
#define LONGEST_ROUND_US 2000

static long milliseconds;
static volatile unsigned long sink;

static long check(long result, const char *what)
{
	if (result < 0) {
		perror(what);
		exit(1);
	}
	return result;
}

/*
 * While its host runs something else, a virtual machine takes no samples but may count the time as
 * the thread's. So no round counts for more than it could well take.
 */
static int has_time_left(void)
{
	static __thread long before_us, counted_us;
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);

	long now_us = used.tv_sec * 1000000 + used.tv_nsec / 1000;

	counted_us += MIN(now_us - before_us, LONGEST_ROUND_US);
	before_us = now_us;
	return counted_us < milliseconds * 1000;
}

KEEP static void LEAF(void)
{
	while (has_time_left())
		for (int i = 0; i < 200000; i++)
			sink = sink * 3 + 1;
}

KEEP static void burn_middle(void)
{
	LEAF();
	sink++;
}

KEEP static void *burn_outer(void *name)
{
	if (name)
		prctl(PR_SET_NAME, name);
	burn_middle();
	return NULL;
}

static void touch_pages(void)
{
	char *pages = mmap(NULL, 1000 * 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	madvise(pages, 1000 * 4096, MADV_NOHUGEPAGE);
	printf("%lx\n", (unsigned long)pages);
	for (int i = 0; i < 1000; i++)
		pages[i * 4096] = 1;
}

static void hash_in_kernel(const char *driver)
{
	static char data[2048];
	struct sockaddr_alg address = { .salg_family = AF_ALG, .salg_type = "hash" };
	int algorithm = check(socket(AF_ALG, SOCK_SEQPACKET, 0), "socket");

	strncpy((char *)address.salg_name, driver, sizeof(address.salg_name) - 1);
	check(bind(algorithm, (struct sockaddr *)&address, sizeof(address)), driver);

	int hash = check(accept(algorithm, NULL, NULL), "accept");

	while (has_time_left())
		check(write(hash, data, sizeof(data)), "write");
}

static void run_bpf(void)
{
	static struct bpf_insn code[2000];
	static char packet[64];
	static union bpf_attr load, run;

	for (int i = 0; i < 2000; i++)
		code[i] = (struct bpf_insn){ .code = BPF_ALU64 | BPF_MUL | BPF_K, .imm = 3 };
	code[0].code = BPF_ALU64 | BPF_MOV | BPF_K;
	code[1999] = (struct bpf_insn){ .code = BPF_JMP | BPF_EXIT };
	load.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
	load.insns = (uintptr_t)code;
	load.insn_cnt = 2000;
	load.license = (uintptr_t) "BSD";
	strcpy(load.prog_name, "burn");
	run.test.prog_fd = check(syscall(SYS_bpf, BPF_PROG_LOAD, &load, sizeof(load)), "load");
	run.test.data_in = (uintptr_t)packet;
	run.test.data_size_in = sizeof(packet);
	run.test.repeat = 2000;
	while (has_time_left())
		check(syscall(SYS_bpf, BPF_PROG_TEST_RUN, &run, sizeof(run)), "run");
}

int main(int count, char **words)
{
	const char *mode = count > 2 ? words[2] : "";
	pthread_t thread;

	milliseconds = atol(words[1]);
	if (!strcmp(mode, "threads"))
		pthread_create(&thread, NULL, burn_outer, "second");
	puts("begun");
	fflush(stdout);

	if (!strcmp(mode, "faults"))
		touch_pages();
	else if (!strcmp(mode, "hash"))
		hash_in_kernel(words[3]);
	else if (!strcmp(mode, "bpf"))
		run_bpf();
	else if (!strcmp(mode, "fork") && fork())
		wait(NULL);
	else
		burn_outer(NULL);
	if (!strcmp(mode, "threads"))
		pthread_join(thread, NULL);
	return 0;
}
