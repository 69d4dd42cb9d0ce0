#include "recording/event_name.h"

#include <inttypes.h>
#include <linux/hw_breakpoint.h>

static const char *const hardware_names[] = {
	"cycles",
	"instructions",
	"cache-references",
	"cache-misses",
	"branches",
	"branch-misses",
	"bus-cycles",
	"stalled-cycles-frontend",
	"stalled-cycles-backend",
	"ref-cycles",
};

static const char *const software_names[] = {
	"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
	"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
	"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches",
};

static void put_cache_name(struct text *text, uint64_t config)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const accesses[] = { "loads", "stores", "prefetches" };
	static const char *const misses[] = { "load-misses", "store-misses", "prefetch-misses" };
	size_t cache = config & 0xff, operation = config >> 8 & 0xff, result = config >> 16 & 0xff;

	if (cache >= ARRAY_SIZE(caches) || operation >= ARRAY_SIZE(accesses) || result > 1)
		text_puts(text, "invalid-cache");
	else
		text_printf(text, "%s-%s", caches[cache], (result ? misses : accesses)[operation]);
}

static void put_modifiers(struct text *text, const struct perf_event_attr *attr)
{
	bool limits_modes = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
	/* As in perf, whether exclude_guest is the default depends on the other modifiers. */
	bool limits_machines =
		attr->exclude_host || attr->exclude_guest == (limits_modes || attr->precise_ip);
	const struct {
		bool applies;
		char letter;
	} modifiers[] = {
		{ limits_modes && !attr->exclude_kernel, 'k' },
		{ limits_modes && !attr->exclude_user, 'u' },
		{ limits_modes && !attr->exclude_hv, 'h' },
		{ attr->precise_ip >= 1, 'p' },
		{ attr->precise_ip >= 2, 'p' },
		{ attr->precise_ip >= 3, 'p' },
		{ limits_machines && !attr->exclude_host, 'H' },
		{ limits_machines && !attr->exclude_guest, 'G' },
	};
	const char *colon = ":";

	for (size_t i = 0; i < ARRAY_SIZE(modifiers); i++) {
		if (modifiers[i].applies) {
			text_printf(text, "%s%c", colon, modifiers[i].letter);
			colon = "";
		}
	}
}

void event_put_generic_name(struct text *text, const struct perf_event_attr *attr)
{
	switch (attr->type) {
	case PERF_TYPE_HARDWARE:
		/* On a hybrid CPU, the upper half names the PMU. */
		text_puts(text,
			  NAME_IN(hardware_names, (uint32_t)attr->config, "unknown-hardware"));
		break;
	case PERF_TYPE_SOFTWARE:
		text_puts(text, NAME_IN(software_names, attr->config, "unknown-software"));
		break;
	case PERF_TYPE_HW_CACHE:
		put_cache_name(text, attr->config);
		break;
	case PERF_TYPE_RAW:
		text_printf(text, "raw 0x%" PRIx64, (uint64_t)attr->config);
		break;
	case PERF_TYPE_BREAKPOINT:
		text_printf(text, "mem:0x%" PRIx64 ":%s%s%s", (uint64_t)attr->bp_addr,
			    attr->bp_type & HW_BREAKPOINT_R ? "r" : "",
			    attr->bp_type & HW_BREAKPOINT_W ? "w" : "",
			    attr->bp_type & HW_BREAKPOINT_X ? "x" : "");
		break;
	case PERF_TYPE_TRACEPOINT:
		text_puts(text, "unknown tracepoint");
		return;
	default:
		text_printf(text, "unknown attr type: %" PRIu32, attr->type);
		return;
	}
	put_modifiers(text, attr);
}
