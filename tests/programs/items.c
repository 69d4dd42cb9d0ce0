/* Loads from known fields, for recordings that place their samples by hand. */
struct item {
	long id;
	unsigned hot : 1, cold : 1;
	char padding[60];
	long weight;
};

struct item the_item;

static inline __attribute__((always_inline)) long weigh(const volatile struct item *item)
{
	return item->weight * 3; /* LINE weigh */
}

long visit(const volatile struct item *item, long *const volatile *unknown)
{
	long sum = item->id + 1;

	sum ^= weigh(item); /* LINE visit */
	return sum + *(volatile long *)((long)*unknown ^ sum);
}

#ifdef __x86_64__
/* One instruction for each place that a test names. */
void blocks(struct item *item)
{
	__asm__ volatile("   mov (%0), %%rax\n"
			 "1: mov 0x48(%0), %%rax\n"
			 "   jz 1b\n"
			 "2: mov 0x48(%0), %%rax\n"
			 "   jnz 2b\n"
			 "   movups (%0), %%xmm0\n"
			 "   call *0x48(%0)\n"
			 "   jz 3f\n"
			 "   ret\n"
			 "3: nop\n" ::"D"(item)
			 : "rax", "xmm0");
}
#endif

int main(void)
{
	return 0;
}
