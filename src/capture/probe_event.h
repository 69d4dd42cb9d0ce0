/*
 * Makes events of probes and breakpoints. A probe is an event of the kernel's uprobe or kprobe PMU,
 * so it lasts only as long as its descriptors. One event may have many sites, each with its own.
 *
 * Names are looked up by a probe_finder, since files are read by higher layers: see probe/finder.h.
 */
#pragma once

#include <linux/perf_event.h>

#include "base/arch.h"
#include "base/arena.h"
#include "base/file.h"
#include "recording/probe_syntax.h"

struct event_list;
struct event_request;

/* One instruction to probe. */
struct probe_site {
	const char *symbol; /* a kprobe's, or NULL if `offset` is its address */
	uint64_t offset;    /* a uprobe's, in its file */
	uint64_t semaphore; /* the file offset of a marker's semaphore, or 0 */
};

/* See probe_gate.h. A zeroed struct is none. */
struct probe_gate {
	int map_fd, program_fd;
	struct stat namespace; /* our pid namespace; zeroed if that is the first */
};

/* See probe_relay.h. A zeroed struct is none. */
struct probe_relay {
	int events_fd, counts_fd;
};

struct probe {
	VEC(struct probe_site) sites;
	struct file file;  /* of a uprobe: the very file whose code was checked */
	bool is_on_return; /* the kernel is to divert each call's return */
	bool is_in_kernel; /* a kprobe */
	void *mapping;	   /* of the file, or NULL */
	struct probe_gate gate;
	struct probe_relay relay;
	struct probe *older; /* in its probe_set */
};

struct watched_variable {
	uint64_t address, size;
	bool is_in_process; /* so the address means nothing after an exec */
};

/* The implementer embeds this struct. Names that it yields are allocated in `arena`. */
struct probe_finder {
	/* Sets `sites`, of which there is at least one, and `file`. It may clear `is_on_return`. */
	struct error *(*find_sites)(const struct probe_finder *finder,
				    const struct probe_text *text, struct arena *arena,
				    struct probe *probe);
	struct error *(*find_variable)(const struct probe_finder *finder, struct slice location,
				       struct watched_variable *variable);
};

/* The probes of an event_list. A zeroed set is empty. */
struct probe_set {
	const struct probe_finder *finder; /* needed only while events are parsed */
	struct probe *newest;
	VEC(int) descriptors; /* of gates and relays */
};

/* Takes a descriptor over. A negative errno in its place, as libbpf returns it, is an error. */
MUST_CHECK struct error *probe_set_keep(struct probe_set *probes, int fd);
/* Closes all but the first `kept` descriptors. */
void probe_set_close(struct probe_set *probes, size_t kept);
void probe_set_free(struct probe_set *probes);

/* Fills a zeroed request, except for its name. */
MUST_CHECK struct error *probe_event_make(struct event_list *list, const struct probe_text *text,
					  struct event_request *request);

/* Why the kernel may have refused a probe or a breakpoint. Returns NULL for any other event. */
const char *probe_event_refusal(const struct perf_event_attr *attr, int errnum);

/* The bits of `config` for both probe PMUs, as their `format` folders give them. */
enum {
	PROBE_CONFIG_RETURN = 1,
	PROBE_CONFIG_SEMAPHORE_SHIFT = 32,
};

/*
 * Returns perf's number for the stack pointer, or 0 if it is not known. A probe's samples have that
 * register, which tells the call that a return belongs to.
 */
static inline unsigned probe_stack_register(enum arch arch)
{
	return arch_is_x86(arch) ? 7 : arch == ARCH_ARM64 ? 31 : arch == ARCH_RISCV64 ? 2 : 0;
}
