#include "base/sort.h"

#include "base/pages.h"

enum {
	DIGIT_BITS = 8,
	DIGITS = 1 << DIGIT_BITS,
	FEW_ITEMS = 48, /* are sorted sooner than the counts of the digits are cleared */
};

static inline void scatter(uint8_t *to, const uint8_t *from, size_t count, size_t item_size,
			   unsigned shift)
{
	size_t places[DIGITS] = { 0 }, words = item_size / sizeof(uint64_t), total = 0;

	for (size_t i = 0; i < count; i++)
		places[(load_u64(from, i * words) >> shift) % DIGITS]++;
	for (size_t digit = 0; digit < DIGITS; digit++) {
		size_t members = places[digit];

		places[digit] = total;
		total += members;
	}
	for (size_t i = 0; i < count; i++) {
		size_t place = places[(load_u64(from, i * words) >> shift) % DIGITS]++;

		memcpy(to + place * item_size, from + i * item_size, item_size);
	}
}

/* The usual sizes get a copy of the loop in which memcpy() is a few moves. */
static void sort_by_digit(uint8_t *to, const uint8_t *from, size_t count, size_t item_size,
			  unsigned shift)
{
	if (item_size == 16)
		scatter(to, from, count, 16, shift);
	else if (item_size == 24)
		scatter(to, from, count, 24, shift);
	else if (item_size == 32)
		scatter(to, from, count, 32, shift);
	else
		scatter(to, from, count, item_size, shift);
}

static void sort_by_insertion(uint8_t *items, size_t count, size_t item_size)
{
	size_t words = item_size / sizeof(uint64_t);

	for (size_t sorted = 1; sorted < count; sorted++) {
		for (size_t i = sorted;
		     i && load_u64(items, (i - 1) * words) > load_u64(items, i * words); i--) {
			for (size_t word = i * words; word < (i + 1) * words; word++) {
				uint64_t later = load_u64(items, word);
				uint64_t earlier = load_u64(items, word - words);

				memcpy(items + word * sizeof(later), &earlier, sizeof(earlier));
				memcpy(items + (word - words) * sizeof(later), &later,
				       sizeof(later));
			}
		}
	}
}

/* Returns the bits in which keys differ, or 0 if that has been enough to sort them. */
static uint64_t sort_if_easy(void *items, size_t count, size_t item_size)
{
	size_t words = item_size / sizeof(uint64_t);
	uint64_t varying = 0;
	bool sorted = true;

	for (size_t i = 1; i < count; i++) {
		uint64_t before = load_u64(items, (i - 1) * words);
		uint64_t key = load_u64(items, i * words);

		varying |= before ^ key;
		sorted &= before <= key;
	}
	if (!sorted && count <= FEW_ITEMS)
		sort_by_insertion(items, count, item_size);
	return sorted || count <= FEW_ITEMS ? 0 : varying;
}

/* A radix sort from the lowest digit up, skipping the bits that all keys share. */
static void sort_by_digits(void *items, size_t count, size_t item_size, uint64_t varying,
			   void *spare)
{
	uint8_t *from = items, *to = spare;

	while (varying) {
		unsigned shift = (unsigned)__builtin_ctzll(varying);
		uint8_t *filled = to;

		sort_by_digit(to, from, count, item_size, shift);
		varying &= ~((uint64_t)(DIGITS - 1) << shift);
		to = from;
		from = filled;
	}
	if (from != items)
		memcpy(items, from, count * item_size);
}

void sort_by_key_with(void *items, size_t count, size_t item_size, void *spare)
{
	sort_by_digits(items, count, item_size, sort_if_easy(items, count, item_size), spare);
}

struct error *sort_by_key(void *items, size_t count, size_t item_size)
{
	uint64_t varying = sort_if_easy(items, count, item_size);

	if (!varying)
		return NULL;

	AUTO_FREE uint8_t *spare = TRY_ALLOC(calloc_resident(count, item_size));

	sort_by_digits(items, count, item_size, varying, spare);
	return NULL;
}

struct error *key_guide_build(struct key_guide *guide, const void *items, size_t count,
			      size_t item_size)
{
	size_t words = item_size / sizeof(uint64_t);

	TRY(vec_resize(&guide->keys, (count + KEY_GUIDE_STEP - 1) / KEY_GUIDE_STEP));
	for (size_t i = 0; i < guide->keys.count; i++)
		guide->keys.items[i] = load_u64(items, i * KEY_GUIDE_STEP * words);
	return NULL;
}
