// C++ functions to probe, each called a different number of times.
#include <stdexcept>

#define KEPT __attribute__((noinline, used))

volatile long total;

namespace shop
{
template <typename A, typename B> struct Pair {
	KEPT void add(A a, B b)
	{
		total += a + b;
	}
};

struct Cart {
	KEPT void put(int amount)
	{
		total += amount;
	}
	KEPT void put(const char *name, int amount)
	{
		total += *name * amount;
	}
	KEPT Cart &operator<<(int amount)
	{
		total -= amount;
		return *this;
	}
};

static inline __attribute__((always_inline)) void hidden()
{
	total ^= 3;
}

KEPT void fail(int number)
{
	if (number % 2)
		throw std::runtime_error("odd");
}

KEPT int pay(int number)
{
	fail(number);
	return number + total;
}
} // namespace shop

namespace bank
{
static inline __attribute__((always_inline)) void hidden()
{
	total ^= 5;
}
} // namespace bank

template <typename Work> static void repeat(int times, Work work)
{
	for (volatile int i = 0; i < times; i = i + 1)
		work(i);
}

int main()
{
	shop::Cart cart;
	int caught = 0;

	repeat(2, [&](int i) { cart.put(i); });
	repeat(3, [&](int i) { cart.put("pear", i); });
	repeat(4, [&](int i) { cart << i; });
	repeat(6, [&](int i) { shop::Pair<int, long>().add(i, i); });
	repeat(7, [&](int i) { shop::Pair<char, char>().add(i, i); });
	repeat(8, [&](int) { shop::hidden(); });
	repeat(9, [&](int) { bank::hidden(); });
	repeat(10, [&](int i) {
		try {
			shop::pay(i);
		} catch (const std::exception &) {
			caught++;
		}
	});
	return caught != 5;
}
