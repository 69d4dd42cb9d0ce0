/* A library in which call_NAME() calls NAME through each kind of PLT stub. It needs no libc. */
int first(void), second(void), pointed_at(void);

static int chosen(void)
{
	return 1;
}

static int (*choose(void))(void)
{
	return chosen;
}

__attribute__((visibility("hidden"), ifunc("choose"))) int indirect(void);

#define CALLER(name)               \
	int call_##name(void)      \
	{                          \
		return name() + 1; \
	}

CALLER(first)
CALLER(second)
CALLER(pointed_at)
CALLER(indirect)

int (*pointer(void))(void)
{
	return pointed_at;
}
