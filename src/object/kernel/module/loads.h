/* Every load of a module in one kernel. Each is judged against others, which are found here. */
#pragma once

#include "base/arena.h"
#include "base/build_id.h"
#include "base/table.h"
#include "base/vec.h"

struct recorded_load {
	struct object *module;
	const struct recorded_load *earlier_of_name, *earlier_of_build; /* or NULL */
};

/* A zeroed struct is empty. */
struct recorded_loads {
	VEC(struct object *) list; /* in order */
	struct table by_object, by_start;
	struct table latest_of_name, latest_of_build;
	struct arena arena;
};

MUST_CHECK struct error *recorded_loads_add(struct recorded_loads *loads, struct object *module);
void recorded_loads_free(struct recorded_loads *loads);

const struct recorded_load *recorded_load_of(const struct recorded_loads *loads,
					     const struct object *module);
bool recorded_loads_begin_at(const struct recorded_loads *loads, uint64_t address);

/* These return the latest such load, or NULL. */
const struct recorded_load *recorded_load_called(const struct recorded_loads *loads,
						 const char *name);
const struct recorded_load *recorded_load_of_build(const struct recorded_loads *loads,
						   const struct build_id *id);
