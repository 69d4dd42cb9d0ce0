// Spends its time in inner(), called by middle(), called by outer(), like the programs beside it.
#include <ctime>

namespace app
{
[[gnu::noipa]] unsigned inner(unsigned value)
{
	for (unsigned i = 0; i < 100000; i++)
		value = value * 31 + i;
	return value;
}

// The compiler inlines this one.
inline unsigned middle(unsigned value)
{
	return inner(value) + 1;
}

[[gnu::noipa]] void outer()
{
	for (unsigned value = 1; std::clock() < CLOCKS_PER_SEC / 4;)
		value = middle(value);
}
} // namespace app

int main()
{
	app::outer();
}
