/* A BPF program with a second function, for the line info of both. */
#define SECTION(name) __attribute__((section(name), used))

volatile unsigned long result;
char terms[] SECTION("license") = "Dual BSD/GPL";

static __attribute__((noinline)) unsigned long mix(unsigned long value)
{
	for (int i = 0; i < 400; i++)
		value = value * 6364136223846793005UL + (value >> 13); /* LINE mix */
	return value;
}

SECTION("raw_tp/sys_enter") int busy(void *context __attribute__((unused)))
{
	result = mix(result); /* LINE busy */
	return 0;
}
