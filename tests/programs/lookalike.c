/* Built with and without -DOTHER, it has the same segments, and other code and names in them. */
static volatile long whole;
static volatile double real = 1;

#ifdef OTHER
#define RAN(number) never_ran_##number
#define WORK(count) (real = real * 1.5 + (double)(count), real /= 3, whole++)
#else
#define RAN(number) ran_##number
#define WORK(count) (whole += (count), whole ^= whole >> 3, whole *= 77, whole -= (count) / 5)
#endif

#define FUNCTION(number, callee)                               \
	__attribute__((noinline)) void RAN(number)(long count) \
	{                                                      \
		while (count--)                                \
			WORK(count);                           \
		callee;                                        \
		whole++;                                       \
	}

FUNCTION(1, whole--)
FUNCTION(2, RAN(1)(3))
FUNCTION(3, RAN(2)(5))
FUNCTION(4, RAN(3)(7))
FUNCTION(5, RAN(4)(9))
FUNCTION(6, RAN(5)(11))

int main(void)
{
	RAN(6)(1);
	return 0;
}
