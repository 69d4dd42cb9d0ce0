/*
 * The code that a kernel generates or changes as it runs: BPF programs, trampolines and text pokes.
 *
 * The kernel reports these only to events of the thread or the CPU that caused them, so we listen
 * on every CPU where we may. It reports neither what is older than the recording nor the bytes of
 * BPF code. Those are put as it would put a new ftrace trampoline: a KSYMBOL record, and text
 * pokes with no old bytes.
 */
#pragma once

#include "capture/plan.h"
#include "capture/synthesize.h"
#include "format/kernel/kallsyms.h"
#include "format/kernel/kcore.h"
#include "record/live/bpf_programs.h"
#include "record/live/listeners.h"

/* Generated code that came or went, and whose bytes we have yet to put. */
struct ksymbol_change {
	uint64_t time;
	struct runtime_addr start;
	uint32_t size;
	bool is_unregister;
	size_t copy, copy_size; /* in `copies` */
};

/* A zeroed one is closed, and sees no change. */
struct code_watch {
	const struct kcore *kcore; /* NULL if this user cannot read it */
	struct listeners listeners;
	struct bpf_programs programs;
	VEC(struct ksymbol_change) changes;
	struct text copies;

	uint64_t lost_records;
	struct table missing; /* the chunks of code that were named, but could not be had */
	uint64_t samples_in_missing_code;
};

/* Close the watch either way. */
MUST_CHECK struct error *code_watch_listen(struct code_watch *watch,
					   const struct capture_plan *plan);
/* Puts what is there already, from a kallsyms that was read after listening began. */
MUST_CHECK struct error *code_watch_start(struct code_watch *watch, const struct kallsyms *kallsyms,
					  const struct synthesizer *to);
/* Puts records for what has changed since, with their own times. */
MUST_CHECK struct error *code_watch_update(struct code_watch *watch, const struct synthesizer *to);
/* Counts it, if its code is missing. */
void code_watch_see_sample(struct code_watch *watch, const struct record *sample);
void code_watch_close(struct code_watch *watch);
