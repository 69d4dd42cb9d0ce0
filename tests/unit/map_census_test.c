/* A live machine that follows this process while it maps code at ever new addresses. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "machine/machine.h"
#include "object/jit/jit_program.h"
#include "record/live/live.h"
#include "recording/sample.h"
#include "unit.h"

enum {
	MAPS = 12000,
	MAPS_AT_ONCE = 200, /* so few that no ring buffer overflows */
	MAPS_PER_MACHINE = 7 * MAPS_AT_ONCE,
	LIFETIME = 10, /* a map is touched and removed after so many more have been made */
	KEPT_EVERY = 1000,
};

struct follower_of_self {
	struct live *live;
	struct catalog *catalog;
	struct machine *machine;
	struct mapping region;
	size_t faults, faults_in_maps, maps_seen;
};

static void renew(struct follower_of_self *self)
{
	struct follower_of_self old = *self;

	assert_ok(catalog_create(&(struct search_options){ 0 }, NULL, NULL, &self->catalog));
	assert_ok(machine_create(self->catalog, live_source(self->live)->info, &self->machine));
	if (old.machine)
		assert_ok(machine_take_over(self->machine, old.machine));
	machine_destroy(old.machine);
	catalog_destroy(old.catalog);
}

static const struct address_space *space_of(const struct follower_of_self *self)
{
	struct thread_context *context;

	assert_ok(machine_context(self->machine, getpid(), getpid(), &context));
	return &context->spaces[MODE_USER];
}

static const struct map *map_at(const struct follower_of_self *self, uintptr_t address)
{
	return maps_find(space_of(self)->maps, RUNTIME_ADDR(address));
}

static void consume(struct follower_of_self *self, size_t maps_seen)
{
	struct record_source *source = live_source(self->live);

	for (struct record record; self->maps_seen < maps_seen;) {
		struct mmap_record mmap;
		struct sample sample;

		assert_ok(source->next(source, &record));
		if (!record.data)
			return;
		if (record.type == RECORD_MMAP2 && record_decode_mmap(&record, &mmap)) {
			/* Data addresses bring the maps of data, which would replace those of code.
			 */
			if (!(mmap.protection & PROT_EXEC))
				continue;
			self->maps_seen += mapping_has_address(&self->region, mmap.mapping.start);
		}
		assert_ok(machine_apply(self->machine, &record));
		if (record.type != RECORD_SAMPLE || !sample_decode(&record, &sample) ||
		    !mapping_has_address(&self->region, sample.addr))
			continue;

		const struct map *map = map_at(self, sample.addr.value);

		self->faults++;
		self->faults_in_maps += map && map->object->jit;
	}
}

static void follow_until(struct follower_of_self *self, size_t maps_seen)
{
	for (struct capture_wakeup wakeup; self->maps_seen < maps_seen; consume(self, maps_seen))
		assert_ok(live_wait(self->live, -1, 1, &wakeup));
}

static void map_at_fixed(char *page, int protection, int fd)
{
	int flags = MAP_FIXED | MAP_PRIVATE | (fd < 0 ? MAP_ANONYMOUS : 0);

	assert_ptr_equal(mmap(page, 1, protection, flags, fd, 0), page);
}

static void churn(struct follower_of_self *self, char *region, size_t stride)
{
	for (size_t i = 0; i < MAPS + LIFETIME; i++) {
		if (i < MAPS)
			map_at_fixed(region + i * stride, PROT_READ | PROT_WRITE | PROT_EXEC, -1);
		if (i < LIFETIME)
			continue;

		char *older = region + (i - LIFETIME) * stride;

		*(volatile char *)older = 1;
		if ((i - LIFETIME) % KEPT_EVERY)
			map_at_fixed(older, PROT_NONE, -1);
		/* The machine stays behind, so samples are yet to come in maps that have gone. */
		if (i % MAPS_AT_ONCE == 0)
			follow_until(self, i - MAPS_AT_ONCE / 2);
		if (i % MAPS_PER_MACHINE == 0)
			renew(self);
	}
}

TEST(maps_that_have_gone_are_dropped_and_no_sample_loses_its_map)
{
	struct capture_options options = { .events = &(struct capture_event){ "page-faults:u" },
					   .event_count = 1,
					   .sample.period = 1,
					   .sample.data_addresses = true };
	size_t stride = 2 * (size_t)getpagesize(), size = (MAPS + 1) * stride, maps = 0, areas = 0;
	char *region = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct follower_of_self self = { .region = { RUNTIME_ADDR((uintptr_t)region),
						     .size = size } };
	struct error *refusal = live_open(&options, &self.live);
	int library = memfd_create("library", 0);

	if (refusal && strstr(refusal->message, "cannot sample")) {
		error_free(refusal);
		skip();
	}
	assert_ok(refusal);
	renew(&self);
	churn(&self, region, stride);
	map_at_fixed(region + stride, PROT_READ | PROT_EXEC, library);
	map_at_fixed(region + MAPS * stride, PROT_READ | PROT_EXEC, library);
	assert_ok(live_stop(self.live));
	consume(&self, SIZE_MAX);

	assert_int_equal(self.faults, MAPS);
	assert_int_equal(self.faults_in_maps, MAPS);
	for (size_t i = 0; i < MAPS; i += KEPT_EVERY)
		assert_true(map_at(&self, (uintptr_t)region + i * stride)->is_code);
	assert_true(map_at(&self, (uintptr_t)churn)->is_code);
	maps_for_each(map, space_of(&self)->maps)
		maps += map->object->jit != NULL;
	for (const struct jit_area *area = space_of(&self)->jit->jit->areas; area;
	     area = area->next)
		areas++;
	assert_in_range(maps, MAPS / KEPT_EVERY, MAPS / 3);
	assert_in_range(areas, MAPS / KEPT_EVERY, MAPS / 3);

	/* A log may still list the code that was where a file is now. */
	assert_false(map_at(&self, (uintptr_t)region + stride)->may_hold_jit_code);
	assert_true(map_at(&self, (uintptr_t)region + MAPS * stride)->may_hold_jit_code);

	close(library);
	machine_destroy(self.machine);
	catalog_destroy(self.catalog);
	live_close(self.live);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(
		maps_that_have_gone_are_dropped_and_no_sample_loses_its_map) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
