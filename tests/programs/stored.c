/*
 * The program of tests/stored/recording-1, for x86-64. It needs no library:
 * gcc -O1 -g -fno-omit-frame-pointer -static -nostdlib -Wl,-z,noseparate-code
 */
static volatile unsigned long sink;

static inline __attribute__((always_inline)) void mix(void)
{
	sink = sink * 3 + 1;
}

__attribute__((noipa)) static void work(void)
{
	for (int i = 0; i < 8000000; i++)
		mix();
}

void _start(void);

void _start(void)
{
	work();
	__asm__ volatile("syscall" : : "a"(60), "D"(0));
}
