/* Nearly all its code is in the cases of a jump table. -DOTHER gives it other code there. */
static volatile long whole;
static volatile double real = 1;

#ifdef OTHER
#define WORK(number) (real = real * (number) + 1.5, whole++)
#else
#define WORK(number) (whole += (number), whole ^= whole >> 3)
#endif

#define CASE(number)          \
	case number:          \
		WORK(number); \
		break

__attribute__((noinline)) void ran_1(int operation)
{
	switch (operation) {
		CASE(2);
		CASE(3);
		CASE(4);
		CASE(5);
		CASE(6);
		CASE(7);
	}
}

int main(void)
{
	ran_1((int)whole);
	return 0;
}
