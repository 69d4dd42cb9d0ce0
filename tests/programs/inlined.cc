// Templates, lambdas and a local class, whose DWARF nests functions inside types.
#include <algorithm>
#include <cstdlib>
#include <vector>

namespace shapes
{
struct Sorter {
	std::vector<unsigned> items = std::vector<unsigned>(500);

	__attribute__((noinline)) unsigned run(unsigned seed)
	{
		struct Local {
			__attribute__((noinline)) static unsigned next(unsigned value)
			{
				return value * 2654435761U + 1;
			}
		};

		std::generate(items.begin(), items.end(), [&] { return seed = Local::next(seed); });
		std::sort(items.begin(), items.end(), [](unsigned a, unsigned b) { return a > b; });
		return items[1];
	}
};
} // namespace shapes

int main(int count, char **arguments)
{
	shapes::Sorter sorter;
	unsigned seed = 1;

	for (long rounds = count > 1 ? atol(arguments[1]) : 1; rounds; rounds--)
		seed += sorter.run(seed);
	return seed == 0;
}
