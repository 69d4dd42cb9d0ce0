/*
 * Records the code that the kernel generates or changes as it runs: BPF programs, trampolines and
 * text pokes.
 *
 * The kernel reports these only to events of the thread or the CPU that caused them, so the watch
 * listens on every CPU if it may. The kernel reports neither code that is older than the recording
 * nor the bytes of BPF code. Those are synthesized as the kernel would report a new ftrace
 * trampoline: a KSYMBOL record, and text pokes with no old bytes.
 */
#pragma once

#include "capture/plan.h"
#include "capture/synthesize.h"
#include "format/kernel/kallsyms.h"
#include "format/kernel/kcore.h"
#include "record/live/bpf_programs.h"
#include "record/live/listeners.h"

/* A BPF function that was registered or unregistered, and whose bytes are not recorded yet. */
struct ksymbol_change {
	uint64_t time;
	struct runtime_addr start;
	uint32_t size;
	bool is_unregister;
	size_t copy, copy_size; /* the offset and size of its bytes in `copies` */
};

/* A zeroed struct is closed, and reports no changes. */
struct code_watch {
	const struct kcore *kcore; /* NULL if this user cannot read it */
	struct listeners listeners;
	struct bpf_programs programs;
	VEC(struct ksymbol_change) changes;
	struct text copies;

	uint64_t lost_records;
	struct table missing; /* chunks of code that have a name, but whose bytes are missing */
	uint64_t samples_in_missing_code;
};

/* Starts listening, if the plan allows it. Close the watch even after a failure. */
MUST_CHECK struct error *code_watch_listen(struct code_watch *watch,
					   const struct capture_plan *plan);
/* Synthesizes records for the existing code. Read `kallsyms` after listening has begun. */
MUST_CHECK struct error *code_watch_start(struct code_watch *watch, const struct kallsyms *kallsyms,
					  const struct synthesizer *to);
/* Synthesizes records, each with its own time, for the changes since the last call. */
MUST_CHECK struct error *code_watch_update(struct code_watch *watch, const struct synthesizer *to);
/* Counts the sample if it is in code whose bytes are missing. */
void code_watch_see_sample(struct code_watch *watch, const struct record *sample);
void code_watch_close(struct code_watch *watch);
