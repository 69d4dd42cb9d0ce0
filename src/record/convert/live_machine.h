/*
 * The machine that a recorder unwinds on. A machine keeps every thread, object and JIT log that it
 * has seen, and seeks and maps each file once. So this one is replaced by a copy of what is still
 * alive whenever it has grown, or one of those files was overwritten or has turned up.
 */
#pragma once

#include "record/convert/converter.h"

/* A zeroed live_machine may be freed. One thread at a time may use it. */
struct live_machine {
	struct search_options search;
	const struct recording_info *info;
	struct catalog *catalog;
	struct converter converter; /* its machine is this struct's */
	size_t new_thread_names, new_maps, new_log_bytes, objects_at_start;
	bool may_miss_files; /* set it when a file turns up that may have been sought in vain */
};

/* What `search` points at, and `info`, must outlive the machine. Free it even after a failure. */
MUST_CHECK struct error *live_machine_init(struct live_machine *live,
					   const struct search_options *search,
					   const struct recording_info *info);
void live_machine_free(struct live_machine *live);

/*
 * Gives all that `source` has to the converter, whose totals then count only those samples. If a
 * file was overwritten meanwhile, `out` may be wrong, and `is_sound` is false. After a failure the
 * machine may only be freed.
 */
MUST_CHECK struct error *live_machine_convert(struct live_machine *live,
					      struct record_source *source, struct text *out,
					      bool *is_sound);
