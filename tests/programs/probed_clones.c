/* Functions that gcc -O2 clones or splits, each called a different number of times. */
#include <stdio.h>

volatile int total;

void call_twin(volatile int *place); /* in another file, with a twin() of its own */

__attribute__((noinline)) static void twin(volatile int *place)
{
	*place += 1;
}

__attribute__((noinline)) static void cloned(int constant, int number)
{
	total += constant * number;
}

static void split(int number)
{
	if (__builtin_expect(number < 2, 1))
		return;
	for (int i = 0; i < number; i++) {
		printf("%d %d\n", number, total);
		printf("%d %d %d\n", i, total, total);
		printf("%d %d %d %d\n", i, i, total, total);
	}
}

__attribute__((cold, noinline)) static void complain(void)
{
	total -= 7;
}

__attribute__((noinline)) void rare(int number)
{
	if (number == 3) {
		complain();
		total *= 5;
	}
	total++;
}

static void for_old_cpus(void)
{
	total += 11;
}

static void for_new_cpus(void)
{
	total += 13;
}

static void (*choose(void))(void)
{
	return total ? for_old_cpus : for_new_cpus;
}

void chosen(void) __attribute__((ifunc("choose")));

__attribute__((noinline)) void split_twice(int number)
{
	split(number);
	split(number + 2);
}

int main(void)
{
	twin(&total);
	call_twin(&total);
	for (volatile int i = 0; i < 3; i++)
		cloned(42, i);
	for (volatile int i = 0; i < 2; i++)
		split_twice(i);
	for (volatile int i = 0; i < 5; i++)
		rare(i);
	for (volatile int i = 0; i < 6; i++)
		chosen();
	return 0;
}
