#include "capture/open_failure.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/probe_event.h"
#include "capture/settings.h"

/* The highest perf_event_paranoid that allows each thing. */
enum {
	ALLOWS_RAW_TRACEPOINTS = -1,
	ALLOWS_CPUS = 0,
	ALLOWS_KERNEL = 1,
	ALLOWS_USER = 2,
};

static bool has_capability(unsigned capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[CAP_TO_INDEX(capability)].effective & 1U << capability % 32);
}

/* Capabilities in another user namespace give no right to sample. */
static bool is_in_first_user_namespace(void)
{
	struct kernel_setting map;

	return !kernel_setting_read(&map, NULL, "/proc/self/uid_map") ||
	       strstr(map.text, " 4294967295");
}

struct perf_permissions perf_permissions_read(void)
{
	/* The kernel answers unknown flags with EINVAL before it looks at anything else. */
	struct perf_event_attr unused = { .size = sizeof(unused) };
	bool reaches_kernel =
		syscall(SYS_perf_event_open, &unused, 0, -1, -1, ~0UL) < 0 && errno == EINVAL;

	return (struct perf_permissions){
		.paranoid = (int)kernel_setting_number(PARANOID_SETTING, ALLOWS_USER),
		.is_privileged = (has_capability(CAP_PERFMON) || has_capability(CAP_SYS_ADMIN)) &&
				 is_in_first_user_namespace(),
		.is_filtered = !reaches_kernel && prctl(PR_GET_SECCOMP) > 0,
	};
}

/* An event that only the samples of its group read has no period, and yet is not counted. */
static bool is_counted(const struct perf_event_attr *attr)
{
	return !attr->sample_period && !(attr->sample_type & PERF_SAMPLE_IP);
}

static const char *reveals_of_kernel(const struct perf_event_attr *attr)
{
	if (attr->sample_type & PERF_SAMPLE_PHYS_ADDR)
		return "physical addresses";
	if (attr->branch_sample_type & (PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_HV))
		return "the kernel's branches";
	return attr->exclude_kernel ? NULL : "the kernel";
}

static void explain_permission(const struct open_failure *failure,
			       const struct perf_permissions *permissions, struct text *why)
{
	const char *doing = is_counted(failure->attr) ? "counting" : "sampling", *what = "at all";
	int needed = ALLOWS_USER;

	if (failure->attr->type == PERF_TYPE_TRACEPOINT) {
		doing = "reading";
		what = "tracepoints";
		needed = ALLOWS_RAW_TRACEPOINTS;
	} else if (failure->thread < 0) {
		what = "whole CPUs";
		needed = ALLOWS_CPUS;
	} else if (reveals_of_kernel(failure->attr)) {
		what = reveals_of_kernel(failure->attr);
		needed = ALLOWS_KERNEL;
	}

	if (permissions->is_privileged)
		text_puts(why, "it is refused even with privileges, by a security module, "
			       "kernel lockdown or the event itself");
	else if (permissions->paranoid > needed)
		text_printf(why,
			    "perf_event_paranoid is %d, which forbids %s %s; run as root or with "
			    "CAP_PERFMON, or run: sudo sysctl kernel.perf_event_paranoid=%d",
			    permissions->paranoid, doing, what, needed);
	else
		text_printf(why,
			    "thread %d is not yours to trace, or a security module forbids it; "
			    "run as its user, as root or with CAP_PERFMON",
			    failure->thread);
}

static const char *explain_event(const struct open_failure *failure)
{
	const struct perf_event_attr *attr = failure->attr;

	switch (failure->errnum) {
	case ENOENT:
	case ENODEV:
	case ENXIO:
		return "this machine has no such counter, as most virtual machines have none; "
		       "try -e cpu-clock";
	case EOPNOTSUPP:
		return is_counted(attr) ? "its PMU does not support its settings"
					: "its PMU can count but not sample; try -e cpu-clock";
	case EINVAL:
		if (attr->type != PERF_TYPE_SOFTWARE && attr->use_clockid &&
		    attr->clockid != CLOCK_MONOTONIC && attr->clockid != CLOCK_MONOTONIC_RAW)
			return "hardware events and tracepoints may only use -k mono or -k raw";
		return "the kernel rejects its settings; its PMU may lack the event, be unable to "
		       "sample, or need -a";
	case EOVERFLOW:
		return "the call graph is deeper than " MAX_STACK_SETTING " allows";
	case EMFILE:
		return "each event takes a descriptor for each CPU and thread; raise ulimit -n";
	case EBUSY:
		return "another profiler has its PMU to itself";
	case ENOSYS:
		return "this kernel or sandbox has no perf_event_open";
	default:
		return NULL;
	}
}

struct error *open_failure_explain(const struct open_failure *failure,
				   const struct perf_permissions *permissions)
{
	AUTO(text_free) struct text why = { 0 };
	const char *of_probe = probe_event_refusal(failure->attr, failure->errnum);
	const char *reason = of_probe ?: failure->cause ?: explain_event(failure);
	const char *verb = is_counted(failure->attr) ? "count" : "sample";

	if (permissions->is_filtered)
		text_puts(&why, "a seccomp filter, such as a container's, blocks perf_event_open; "
				"start the container with --cap-add PERFMON (or SYS_ADMIN), "
				"or record from the host");
	else if (!of_probe && (failure->errnum == EACCES || failure->errnum == EPERM))
		explain_permission(failure, permissions, &why);
	else if (reason)
		text_puts(&why, reason);
	else
		return error_system(failure->errnum, "cannot %s %s", verb, failure->name);
	TRY(text_error(&why));
	return error_new(ERROR_SYSTEM, "cannot %s %s: %s", verb, failure->name, text_string(&why));
}

struct error *open_failure_error(struct open_failure failure)
{
	struct perf_permissions permissions = perf_permissions_read();

	return open_failure_explain(&failure, &permissions);
}

struct error *ring_failure_explain(int errnum, size_t pages, size_t rings)
{
	size_t size = pages * (size_t)getpagesize() / KIB;
	struct rlimit locked = { 0 };

	getrlimit(RLIMIT_MEMLOCK, &locked);
	if (errnum != EPERM)
		return error_system(errnum, "cannot map %zu ring buffers of %zu KiB; lower -m",
				    rings, size);
	return error_new(
		ERROR_SYSTEM,
		"%zu ring buffers of %zu KiB exceed the locked-memory limit, which is "
		"perf_event_mlock_kb (%lld) for each CPU and ulimit -l (%llu) on top; lower -m, "
		"or raise ulimit -l or the sysctl kernel.perf_event_mlock_kb",
		rings, size,
		(long long)kernel_setting_number("/proc/sys/kernel/perf_event_mlock_kb", 0),
		(unsigned long long)(locked.rlim_cur / KIB));
}
