#include "capture/number_set.h"

#include "base/file.h"
#include "base/limits.h"

bool slice_to_number(struct slice text, uint64_t *value)
{
	bool is_hex = slice_starts_with(text, "0x");

	return (is_hex ? scan_hex(&text, value) : scan_decimal(&text, value)) && !text.size;
}

static int compare_numbers(const void *a, const void *b)
{
	return COMPARE(*(const int32_t *)a, *(const int32_t *)b);
}

static void sort_and_drop_repeats(struct number_set *numbers)
{
	size_t kept = 0;

	vec_sort(&numbers->list, compare_numbers);
	vec_for_each(number, &numbers->list)
		if (!kept || *number != numbers->list.items[kept - 1])
			numbers->list.items[kept++] = *number;
	numbers->list.count = kept;
}

static bool parse_range(struct slice range, uint64_t *first, uint64_t *last)
{
	struct slice rest = range, start = slice_cut(&rest, '-');

	return slice_to_number(start, first) &&
	       slice_to_number(start.size == range.size ? start : rest, last) && *first <= *last &&
	       *last <= INT32_MAX;
}

struct error *number_set_parse(const char *text, const char *what, struct number_set *numbers)
{
	struct slice rest = slice_of(text);
	uint64_t first, last;

	do {
		if (!parse_range(slice_cut(&rest, ','), &first, &last) ||
		    numbers->list.count + (last - first) >= LIMIT_CPUS)
			return error_new(ERROR_USAGE, "'%s' is not a list of %s, such as 1,4-6",
					 text, what);
		for (uint64_t number = first; number <= last; number++)
			TRY(vec_push(&numbers->list, (int32_t)number));
	} while (rest.size);
	sort_and_drop_repeats(numbers);
	return NULL;
}

struct error *number_set_add_directory(const char *path, struct number_set *numbers)
{
	AUTO(directory_free) struct directory directory = { 0 };
	uint64_t number;

	TRY(directory_list(NULL, path, &directory));
	vec_for_each(entry, &directory.entries)
		if (slice_to_number(slice_of(entry->name), &number) && number <= INT32_MAX)
			TRY(vec_push(&numbers->list, (int32_t)number));
	sort_and_drop_repeats(numbers);
	return NULL;
}

struct error *number_set_add(struct number_set *numbers, int32_t number)
{
	bool is_highest = !numbers->list.count || number > *vec_last(&numbers->list);

	TRY(vec_push(&numbers->list, number));
	if (!is_highest)
		sort_and_drop_repeats(numbers);
	return NULL;
}

bool number_set_contains(const struct number_set *numbers, int32_t number)
{
	return numbers->list.count && bsearch(&number, numbers->list.items, numbers->list.count,
					      sizeof(number), compare_numbers);
}
