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

int main(void)
{
	return 0;
}
