// Something for a C++ compiler to chew on.
#include <future>
#include <map>
#include <regex>
#include <sstream>
#include <variant>

using Value = std::variant<long, std::string, std::vector<double>>;

std::map<std::string, Value> parse(const std::string &text, const std::wstring &wide)
{
	std::map<std::string, Value> values;
	std::regex pair("(\\w+)=(\\w+)");

	for (std::sregex_iterator each(text.begin(), text.end(), pair), end; each != end; ++each)
		values[(*each)[1]] = (*each)[2].str();
	values["wide"] =
		std::async([&] { return long{ regex_match(wide, std::wregex(L"a+")) }; }).get();
	return values;
}
