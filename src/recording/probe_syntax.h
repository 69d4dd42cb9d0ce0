/*
 * The text of a probe or a breakpoint, which is also its event's name in a recording:
 *
 *   uprobe:PATH:LOCATION  uretprobe:PATH:LOCATION  sdt:PATH:[PROVIDER:]MARKER
 *   kprobe:LOCATION       kretprobe:LOCATION       mem:LOCATION[/LENGTH][:rwx]
 *
 * Terms and modifiers may follow, as after any event.
 */
#pragma once

#include "base/scan.h"

enum probe_kind {
	PROBE_USER_CODE,
	PROBE_MARKER,
	PROBE_KERNEL_CODE,
	PROBE_MEMORY,
};

/* All slices point into the text that was scanned, and any but `whole` may be empty. */
struct probe_text {
	struct slice whole; /* without terms and modifiers */
	enum probe_kind kind;
	bool is_return;
	struct slice path, location;
	struct slice length, access; /* of a breakpoint */
};

/*
 * Scans the probe that `text` begins with, or returns false if it begins with none. The commas,
 * colons, slashes and braces within `whole` belong to a path or a name, and not to an event list.
 */
bool probe_text_scan(struct slice text, struct probe_text *probe);

/* Whether `exit` probes the returns of the function whose start `entry` probes. */
bool probe_texts_pair(const struct probe_text *entry, const struct probe_text *exit);
