/* A workload to profile: counts the distinct words of some files, over and over for a second. */
#include <stdio.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))

enum {
	MAX_TEXT = 1 << 20,
	MAX_WORDS = MAX_TEXT / 2
};

static char text[MAX_TEXT];
static const char *words[MAX_WORDS], *spare[MAX_WORDS];

static size_t read_files(char **paths)
{
	size_t size = 0;

	for (; *paths; paths++) {
		FILE *file = fopen(*paths, "r");

		if (file) {
			size += fread(text + size, 1, MAX_TEXT - 1 - size, file);
			fclose(file);
		}
	}
	return size;
}

static inline int is_letter(char character)
{
	return (character | 0x20) >= 'a' && (character | 0x20) <= 'z';
}

static NOINLINE size_t split_words(size_t size)
{
	size_t count = 0;

	for (size_t i = 0; i < size; i++) {
		if (!is_letter(text[i]))
			text[i] = '\0';
		else if (i == 0 || !text[i - 1])
			words[count++] = &text[i];
	}
	return count;
}

static inline int compare_words(const char *a, const char *b)
{
	for (; *a && *a == *b; a++)
		b++;
	return *a - *b;
}

static NOINLINE void merge(size_t start, size_t middle, size_t end)
{
	for (size_t to = start, left = start, right = middle; to < end; to++) {
		if (right == end ||
		    (left < middle && compare_words(words[left], words[right]) <= 0))
			spare[to] = words[left++];
		else
			spare[to] = words[right++];
	}
	for (size_t i = start; i < end; i++)
		words[i] = spare[i];
}

static NOINLINE void sort_words(size_t count)
{
	for (size_t run = 1; run < count; run *= 2)
		for (size_t start = 0; start + run < count; start += 2 * run)
			merge(start, start + run,
			      start + 2 * run < count ? start + 2 * run : count);
}

static NOINLINE size_t count_distinct(size_t size)
{
	size_t count = split_words(size), distinct = 0;

	sort_words(count);
	for (size_t i = 0; i < count; i++)
		distinct += i == 0 || compare_words(words[i - 1], words[i]) != 0;
	return distinct;
}

int main(int count, char **arguments)
{
	size_t distinct = 0;

	while (count > 1 && clock() < CLOCKS_PER_SEC)
		distinct = count_distinct(read_files(arguments + 1));
	printf("%zu distinct words\n", distinct);
	return 0;
}
