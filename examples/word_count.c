/* A workload to profile: counts the distinct words of some files, over and over for a second. */
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
	MAX_WORDS = 1 << 17,
	WORD_SIZE = 24
};

static char words[MAX_WORDS][WORD_SIZE];
static size_t word_count;

static void read_words(FILE *file)
{
	size_t length = 0;

	for (int next; word_count < MAX_WORDS && (next = getc(file)) != EOF;) {
		if (isalpha(next) && length < WORD_SIZE - 1) {
			words[word_count][length++] = (char)tolower(next);
		} else if (length) {
			words[word_count++][length] = '\0';
			length = 0;
		}
	}
}

static int compare_words(const void *a, const void *b)
{
	return strcmp(a, b);
}

static __attribute__((noinline)) size_t count_distinct(char **paths)
{
	size_t distinct = 0;

	for (word_count = 0; *paths; paths++) {
		FILE *file = fopen(*paths, "r");

		if (file) {
			read_words(file);
			fclose(file);
		}
	}
	qsort(words, word_count, WORD_SIZE, compare_words);
	for (size_t i = 0; i < word_count; i++)
		distinct += i == 0 || compare_words(words[i - 1], words[i]) != 0;
	return distinct;
}

int main(int count, char **arguments)
{
	size_t distinct = 0;

	while (count > 1 && clock() < CLOCKS_PER_SEC)
		distinct = count_distinct(arguments + 1);
	printf("%zu distinct words\n", distinct);
	return 0;
}
