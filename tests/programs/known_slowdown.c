/* Four busy functions. The first has a fifth of the time, and the argument multiplies its work. */
#include <stdlib.h>

#define BUSY(name)                                                           \
	__attribute__((noipa)) void name(long steps)                         \
	{                                                                    \
		unsigned long value = sink;                                  \
                                                                             \
		while (steps--)                                              \
			value = value * 6364136223846793005 + (value >> 29); \
		sink = value;                                                \
	}

volatile unsigned long sink;

BUSY(parse)
BUSY(render)
BUSY(layout)
BUSY(emit)

int main(int count, char **words)
{
	double factor = count > 1 ? strtod(words[1], NULL) : 1;

	for (int round = 0; round < 200; round++) {
		parse((long)(600000 * factor));
		render(1200000);
		layout(900000);
		emit(300000);
	}
	return 0;
}
