/*
 * Synthesizes side-band records in the kernel's format, for what existed before sampling began and
 * for what the kernel does not report. Each function appends to the synthesizer's `out`.
 */
#pragma once

#include "base/text.h"
#include "recording/sample.h"

struct synthesizer {
	struct text *out;		    /* check it with text_error() */
	const struct event *tracking_event; /* the records get this event's sample id */
	uint64_t time;			    /* 0 for what precedes the recording */
	uint32_t cpu;
};

void synthesize_mmap(const struct synthesizer *to, enum cpu_mode mode,
		     const struct mmap_record *mmap);
/* Writes the older MMAP record instead of MMAP2. It has no room for a build-id. */
void synthesize_plain_mmap(const struct synthesizer *to, enum cpu_mode mode,
			   const struct mmap_record *mmap);
void synthesize_comm(const struct synthesizer *to, const struct comm_record *comm);
/*
 * The FORK is flagged so that the child inherits no maps; its own are synthesized too. The task has
 * a time only if it still runs its parent's program.
 */
void synthesize_fork(const struct synthesizer *to, const struct task_record *task);
void synthesize_cgroup(const struct synthesizer *to, const struct cgroup_record *cgroup);
/* `links` has one for each kind of namespace, in the kernel's order. */
void synthesize_namespaces(const struct synthesizer *to, int32_t pid, int32_t tid,
			   const struct perf_ns_link_info links[NR_NAMESPACES]);
void synthesize_ksymbol(const struct synthesizer *to, const struct ksymbol_record *ksymbol);
void synthesize_text_poke(const struct synthesizer *to, const struct text_poke_record *poke);
/* Records new code as TEXT_POKE records that have no old bytes. */
void synthesize_code(const struct synthesizer *to, struct runtime_addr start, struct bytes code);
/*
 * Writes a sample of an event that --off-cpu implies, which has neither counter readings nor
 * branches. Its `raw` has the kernel's padding.
 */
void synthesize_sample(struct text *out, const struct event *event, enum cpu_mode mode,
		       const struct sample *sample);
/* See record_is_pause_mark(). */
void synthesize_pause(const struct synthesizer *to, bool begins);
void synthesize_lost(const struct synthesizer *to, uint64_t count);
/* Writes an event's total of lost samples, which includes those of its LOST records. */
void synthesize_lost_samples(const struct synthesizer *to, uint64_t count);

/*
 * Appends to `out` a copy of the kernel's MMAP2 record that describes `mmap` instead, and makes
 * `record` that copy. A build-id takes the place of the device and the inode.
 */
MUST_CHECK struct error *mmap2_rewrite(struct record *record, const struct mmap_record *mmap,
				       struct text *out);
