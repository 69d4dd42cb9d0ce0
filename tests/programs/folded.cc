// Functions with the same code. Each line that has code ends with the name of its function.
#define INLINED inline __attribute__((always_inline))
#define APART __attribute__((noinline))

volatile long sum;

// clang-format off
struct Ant { static INLINED void step(long n) { while (n--) sum = sum + n; } }; /* Ant::step */
template <class T> APART void walk(long n) { T::step(n); } /* walk */
struct Bee { static INLINED void step(long n) { while (n--) sum = sum + n; } }; /* Bee::step */

namespace {
struct Cat { APART static void run(long n) { while (n--) sum = sum ^ n; } }; /* Cat::run */
struct Camel { APART static void run(long n) { while (n--) sum = sum ^ n; } }; /* Camel::run */
}

APART void scale(long n) { while (n--) sum = sum * n; } /* scale(long) */
APART void scale(long long n) { while (n--) sum = sum * n; } /* scale(long long) */
// clang-format on

int main(int count, char **)
{
	walk<Ant>(count);
	walk<Bee>(count);
	Cat::run(count);
	Camel::run(count + 1);
	scale(long{ count });
	scale(static_cast<long long>(count));
}
