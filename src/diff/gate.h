/* --fail-above: whether anything that matters is slower by more than a limit, with confidence. */
#pragma once

#include "diff/judgement.h"

/* A zeroed gate lets everything pass. */
struct regression_gate {
	bool is_set;
	double percent;
};

/* Parses a limit such as "10%". NULL sets none. */
MUST_CHECK struct error *gate_parse(const char *text, struct regression_gate *gate);

/* `entry` may be the table's total. The side's changes must have been estimated. */
bool gate_stops(const struct regression_gate *gate, const struct compared_event *table,
		const struct compared_entry *entry, size_t side);

/*
 * Writes a printable line for each total and entry that the gate stops. If there is none, it fails
 * if the judgement has a doubt, and otherwise notes the change of each total.
 */
MUST_CHECK struct error *gate_check(const struct regression_gate *gate, struct judgement *judgement,
				    const struct notifier *notifier, struct text *findings);
