/* Never run: the tests of the views make up samples at its marks. Build with -O1 -g. */

/* A mark is a distance from main, since a label would be a symbol and split its function. */
#define MARK(name) __asm__ volatile(".globl " #name "\n.set " #name ", . - main\nnop\nnop")
#define KEPT __attribute__((noinline, used))

volatile int sink;

#ifdef REBUILT
KEPT void newcomer(void)
{
	MARK(in_newcomer);
}
#endif

static inline __attribute__((always_inline)) void tiny(void)
{
	MARK(in_tiny);
}

KEPT void parse(void)
{
	MARK(in_parse); /* the hot line */
	tiny();
	sink++;
}

KEPT void render(void)
{
	MARK(in_render);
	parse();
	sink++;
}

int main(void)
{
	MARK(in_main);
	render();
	return sink;
}
