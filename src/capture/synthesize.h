/* Records that the kernel would have written, had it been asked in time or known how. */
#pragma once

#include "base/text.h"
#include "recording/info.h"

struct synthesizer {
	struct text *out;		    /* remembers if memory runs out */
	const struct event *tracking_event; /* the records pass for this event's */
	uint64_t time;			    /* 0 for what precedes the recording */
};

void synthesize_mmap(const struct synthesizer *to, enum cpu_mode mode,
		     const struct mmap_record *mmap);
/* As an MMAP record, which has no room for a build-id. */
void synthesize_plain_mmap(const struct synthesizer *to, enum cpu_mode mode,
			   const struct mmap_record *mmap);
void synthesize_comm(const struct synthesizer *to, const struct comm_record *comm);
/* The child inherits no maps: its own are synthesized too. */
void synthesize_fork(const struct synthesizer *to, const struct task_record *task);
void synthesize_ksymbol(const struct synthesizer *to, const struct ksymbol_record *ksymbol);
void synthesize_text_poke(const struct synthesizer *to, const struct text_poke_record *poke);
/* Text pokes that bring new code into being. */
void synthesize_code(const struct synthesizer *to, struct runtime_addr start, struct bytes code);
/* An event's total, which includes what LOST records told of. */
void synthesize_lost_samples(const struct synthesizer *to, uint64_t count);

/* Gives an MMAP2 record the map's build-id, in place of device and inode; or else its inode. */
void mmap2_set_identity(void *record, const struct mmap_record *mmap);
