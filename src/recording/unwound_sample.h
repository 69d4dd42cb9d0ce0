/*
 * Makes samples with a copy of the user stack smaller. Their event stays as it is, so one event may
 * have samples of both these forms, and any reader of perf.data reads them:
 *
 *  - A trimmed sample lacks the part of the copy that the kernel left unfilled.
 *  - An unwound sample has its user frames at the end of its call chain, and no registers. In place
 *    of the copy it has one unfilled word: UNWOUND_MARK, and the reason why the stack ended.
 *
 * `sample` is what sample_decode() made of `record`.
 */
#pragma once

#include "base/text.h"
#include "recording/sample.h"

/* Whether the user frames are to be found in the sample's stack copy, and nowhere else. */
bool sample_needs_unwinding(const struct record *record, const struct sample *sample);

/* Appends a record: trimmed if it is a sample with a stack copy, and otherwise unchanged. */
void record_put_trimmed(struct text *out, const struct record *record);

/*
 * Appends the unwound form of a sample that needs unwinding. Returns false, and appends nothing, if
 * the chain is empty or too long for a record.
 */
bool sample_put_unwound(struct text *out, const struct record *record, const struct sample *sample,
			const struct unwound_chain *chain);
