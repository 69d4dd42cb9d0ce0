/* Functions with the same code. Each line that has code ends with the name of its function. */
#define INLINED static inline __attribute__((always_inline))
#define APART __attribute__((noinline))

#ifndef SECOND_STEP
#define SECOND_STEP 1
#endif

extern volatile long sum;

void in_the_other_unit(long n);

/* clang-format off */
#ifdef OTHER_UNIT
INLINED void add_c(long n) { while (n--) sum += n; } /* add_c */
APART void in_the_other_unit(long n) { add_c(n); } /* in_the_other_unit */
#else
volatile long sum;

INLINED void add_a(long n) { while (n--) sum += n; } /* add_a */
INLINED void add_b(long n) { while (n--) sum += n * SECOND_STEP; } /* add_b */
APART void first(long n) { add_a(n); } /* first */
APART void the_second(long n) { add_b(n); } /* the_second */

INLINED void mix_a(long n) { while (n--) sum ^= n; } /* mix_a */
INLINED void mix_b(long n) { while (n--) sum ^= n; } /* mix_b */
APART static void local(long n) { mix_a(n); } /* local */
APART static void other_local(long n) { mix_b(n); } /* other_local */

APART void real(long n) { while (n--) sum *= n; } /* real */
void a_true_alias(long n) __attribute__((alias("real")));
/* clang-format on */

int main(int count, char **arguments)
{
	first(count);
	the_second(count);
	in_the_other_unit(count);
	local(count);
	other_local(count + 1);
	a_true_alias(count);
	return !arguments;
}
#endif
