// Templates, lambdas, constructors and calls into libstdc++ and libc, for a fraction of a second.
#include <algorithm>
#include <ctime>
#include <map>
#include <string>
#include <vector>

namespace words
{
struct index {
	std::map<std::string, int> counts;

	explicit index(int size)
	{
		for (int i = 0; i < size; i++)
			counts[std::to_string(i * 7919 % 1009) +
			       " is too long to be stored inline"]++;
	}
};
} // namespace words

int main()
{
	while (std::clock() < CLOCKS_PER_SEC / 5) {
		words::index index(2000);
		std::vector<std::pair<std::string, int>> rows(index.counts.begin(),
							      index.counts.end());

		std::sort(rows.begin(), rows.end(),
			  [](auto &a, auto &b) { return a.first > b.first; });
	}
}
