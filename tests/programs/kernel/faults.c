/* More of a made-up kernel or module, for the logs of its crashes. It never runs. */
#ifndef WEIGHT
#define WEIGHT weight
#endif

struct item {
	volatile long id, weight, height;
};

void schedule(void);
long outer(struct item *item);
long fault(struct item *item);
volatile long sink;

static inline __attribute__((always_inline)) long weigh(struct item *item)
{
	return item->WEIGHT; /* LINE load */
}

__attribute__((noinline)) long fault(struct item *item)
{
	sink = 1;	    /* LINE first */
	return weigh(item); /* LINE inlined */
}

/* The call returns to the first instruction of the next line. */
__attribute__((noinline)) long outer(struct item *item)
{
	schedule(); /* LINE call */
	sink = 2;   /* LINE next */
#ifdef GROWN
	sink = sink * sink + sink * 77 + sink / 3;
#endif
	return fault(item) + 1; /* LINE second call */
}

__attribute__((section(".init.text"), used)) static long starting(struct item *item)
{
	return outer(item) + 1; /* LINE init */
}
