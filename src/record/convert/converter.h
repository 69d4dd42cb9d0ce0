/*
 * A converter turns samples with stack copies into samples with call chains, in the form of
 * recording/unwound_sample.h. It loses nothing: a sample keeps its copy if a later reader, with
 * more files at hand, might find other frames in it.
 */
#pragma once

#include "base/text.h"
#include "machine/machine.h"

/* Numbers of samples that needed unwinding. */
struct conversion_totals {
	uint64_t unwound;
	uint64_t lacked_files; /* they keep their copies, for files that may turn up */
	uint64_t lacked_time;  /* they keep their copies, and were not tried */
};

void conversion_totals_add(struct conversion_totals *sum, struct conversion_totals more);
/* Tells how many samples keep their copies, and why, where that makes `name` much larger. */
void conversion_totals_report(struct conversion_totals totals, const struct notifier *notifier,
			      const char *name);

/* A zeroed converter may be freed. */
struct converter {
	struct machine *machine;
	struct unwinder *unwinder;
	uint64_t side_band_time; /* the latest that the machine has seen */
	struct conversion_totals totals;
};

/* The machine stays the caller's, but only the converter may give it records. */
MUST_CHECK struct error *converter_init(struct converter *converter, struct machine *machine,
					enum arch arch);
void converter_free(struct converter *converter);

/* Takes every record in time order, and appends each sample to `out` in its smallest form. */
MUST_CHECK struct error *converter_take(struct converter *converter, const struct record *record,
					struct text *out);
