/* The tree of maps against a naive model, and the conversions between addresses. */
#include "machine/maps.h"

#include "unit.h"

enum {
	SPAN = 4096, /* room for a tree of three levels */
	SPACES = 4
};

/* What each address of a small space maps to. */
struct model {
	struct object *object[SPAN];
	uint64_t offset[SPAN];
};

static void assert_same(const struct maps *maps, const struct model *model, uint64_t base)
{
	for (uint64_t at = 0; at < SPAN; at++) {
		const struct map *map = maps_find(maps, RUNTIME_ADDR(base + at));

		assert_ptr_equal(map ? map->object : NULL, model->object[at]);
		if (map)
			assert_int_equal(
				runtime_to_offset(&map->mapping, RUNTIME_ADDR(base + at)).value,
				model->offset[at]);
	}
}

static void change_at_random(struct maps **maps, struct model *model, uint64_t base, uint64_t *seed)
{
	static struct object objects[8];
	uint64_t start = next_random(seed) % SPAN, offset = next_random(seed);
	uint64_t size = next_random(seed) % (offset % 499 ? 8 : SPAN / 2);
	struct object *object = next_random(seed) % 5 ? &objects[offset % 8] : NULL;
	struct map map = { { RUNTIME_ADDR(base + start), FILE_OFFSET(offset), size }, object };

	assert_ok(object ? maps_insert(maps, &map) : maps_remove(maps, map.mapping.start, size));
	for (uint64_t at = start; at < start + size && at < SPAN; at++) {
		model->object[at] = object;
		model->offset[at] = offset + at - start;
	}
}

static void compare_with_model(uint64_t base)
{
	struct model models[SPACES] = { 0 };
	struct maps *spaces[SPACES] = { 0 };
	uint64_t seed = base;

	for (int round = 0; round < 10000; round++) {
		size_t one = next_random(&seed) % SPACES, other = next_random(&seed) % SPACES;

		if (round % 50 == 0) {
			struct maps *forked = maps_retain(spaces[other]);

			maps_release(spaces[one]);
			spaces[one] = forked;
			models[one] = models[other];
		}
		change_at_random(&spaces[one], &models[one], base, &seed);
		if (round % 49)
			continue;
		assert_same(spaces[one], &models[one], base);
		assert_same(spaces[other], &models[other], base);
	}
	for (size_t i = 0; i < SPACES; i++)
		maps_release(spaces[i]);
}

TEST(maps_behave_like_the_model)
{
	compare_with_model(0);
	compare_with_model(0x7f0000000000);
}

TEST(maps_stop_at_the_top_of_memory)
{
	compare_with_model((uint64_t)-SPAN);
}

TEST(conversions_invert_each_other)
{
	uint64_t seed = 1;

	for (int round = 0; round < 10000; round++) {
		struct mapping mapping = { { next_random(&seed) }, { next_random(&seed) }, 4096 };
		struct segment segment = { mapping.offset, { next_random(&seed) }, 4096 };
		uint64_t inside = next_random(&seed) % 4096;
		struct runtime_addr address = { mapping.start.value + inside };
		struct link_addr link =
			offset_to_link(&segment, runtime_to_offset(&mapping, address));

		assert_int_equal(link.value, segment.start.value + inside);
		assert_true(segment_has_address(&segment, link));
		assert_int_equal(offset_to_runtime(&mapping, link_to_offset(&segment, link)).value,
				 address.value);
		assert_false(
			mapping_has_address(&mapping, RUNTIME_ADDR(mapping.start.value + 4096)));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(maps_behave_like_the_model),
		cmocka_unit_test(maps_stop_at_the_top_of_memory),
		cmocka_unit_test(conversions_invert_each_other),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
