#include "capture/negotiate.h"

#include <errno.h>
#include <unistd.h>

#include "base/arch.h"
#include "capture/event_groups.h"
#include "capture/open_failure.h"
#include "recording/info.h"

enum {
	ARM64_VECTOR_LENGTH = 46
};

/* Settings that nobody asked for, and that some kernel or PMU refuses. The cheapest is first. */
enum concession {
	CONCEDE_LBR_INDEX = 1 << 0,	/* before Linux 5.7 */
	CONCEDE_PMU_IN_CONFIG = 1 << 1, /* Arm's PMUs before 6.6; the CPU then decides */
	CONCEDE_GUESTS = 1 << 2,	/* IBS, and all else that cannot tell modes apart */
	CONCESSIONS_END = 1 << 3,
};

/* Where an event is tried: in one place, with the events that precede it in its group open. */
struct open_trial {
	struct event_place place;
	VEC(int) group;
};

static void open_trial_end(struct open_trial *trial)
{
	while (trial->group.count)
		close(trial->group.items[--trial->group.count]);
	vec_free(&trial->group);
}

static int open_in(const struct open_trial *trial, const struct event_request *request)
{
	return event_request_open(request, 0, trial->place,
				  trial->group.count ? trial->group.items[0] : -1);
}

/* Returns an errno, or 0. */
static int refusal_of(const struct open_trial *trial, const struct event_request *request)
{
	int fd = open_in(trial, request);

	if (fd < 0)
		return errno;
	close(fd);
	return 0;
}

/*
 * Closing a tracepoint waits for every CPU, so the privileged do not try one first. A probe takes
 * privileges, and has no fallback.
 */
static bool is_taken_on_trust(const struct event_request *request)
{
	return request->probe || (request->attr.type == PERF_TYPE_TRACEPOINT &&
				  !(request->attr.sample_type & PERF_SAMPLE_BRANCH_STACK) &&
				  perf_permissions_read().is_privileged);
}

static struct error *open_predecessors(struct open_trial *trial, struct event_request *request)
{
	open_trial_end(trial);
	for (struct event_request *each = event_request_leader(request); each < request; each++) {
		TRY(vec_reserve(&trial->group, 1));

		int fd = is_taken_on_trust(each) ? -1 : open_in(trial, each);

		if (fd >= 0)
			trial->group.items[trial->group.count++] = fd;
	}
	return NULL;
}

static unsigned possible_concessions(const struct event_request *request, struct event_place place)
{
	const struct perf_event_attr *attr = &request->attr;
	bool has_lbr_index = attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX &&
			     attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;

	return (has_lbr_index ? CONCEDE_LBR_INDEX : 0) |
	       (attr_pmu_in_config(attr) && place.cpu >= 0 ? CONCEDE_PMU_IN_CONFIG : 0) |
	       (attr->exclude_guest && !request->chose_guest_or_host ? CONCEDE_GUESTS : 0);
}

static void concede(struct event_request *request, unsigned concessions)
{
	request->concessions |= concessions;
	if (concessions & CONCEDE_LBR_INDEX)
		request->attr.branch_sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_HW_INDEX;
	if (concessions & CONCEDE_PMU_IN_CONFIG)
		request->attr.config &= PERF_HW_EVENT_MASK;
	if (concessions & CONCEDE_GUESTS)
		request->attr.exclude_guest = false;
}

/*
 * Gives the request the best form that is accepted, or else returns an errno. An errno seldom tells
 * which setting is to blame, so each precision is tried with every set of concessions.
 */
static int search(const struct open_trial *trial, struct event_request *request)
{
	unsigned possible = possible_concessions(request, trial->place);
	int most = request->attr.precise_ip, least = request->wants_most_precision ? 0 : most;
	int refusal = 0;

	for (int precision = most; precision >= least; precision--) {
		for (unsigned concessions = 0; concessions < CONCESSIONS_END; concessions++) {
			struct event_request form = *request;

			if (concessions & ~possible)
				continue;
			form.attr.precise_ip = (unsigned)precision & 3;
			concede(&form, concessions);

			int errnum = refusal_of(trial, &form);

			if (!errnum)
				*request = form;
			if (!errnum || errnum == EACCES || errnum == EMFILE || errnum == ENOMEM)
				return errnum;
			/* A form that reached the event's PMU says more than one that found none.
			 */
			refusal = errnum == ENOENT && concessions ? refusal : errnum;
		}
	}
	return refusal;
}

static bool would_open(const struct open_trial *trial, struct event_request request)
{
	return !search(trial, &request);
}

static bool would_open_alone(const struct open_trial *trial, const struct event_request *request)
{
	return trial->group.count && would_open(&(struct open_trial){ trial->place }, *request);
}

static struct error *fall_back_to_user_mode(struct event_list *events,
					    struct event_request *request)
{
	const char *name = request->name;
	uint32_t type = request->attr.type;
	bool has_own_colon = type == PERF_TYPE_TRACEPOINT || type == PERF_TYPE_BREAKPOINT;
	bool ends_in_modifiers = ends_with(name, "/") || (!has_own_colon && strpbrk(name, "/:"));

	request->attr.exclude_kernel = request->attr.exclude_hv = true;
	request->attr.exclude_callchain_kernel = true;
	request->name = TRY_ALLOC(
		arena_printf(&events->arena, "%s%su", name, ends_in_modifiers ? "" : ":"));
	return NULL;
}

/* On AMD a precise event belongs to IBS, which shares a group with no other counter. */
static bool blunt_predecessors(struct event_request *request)
{
	bool has_changed = false;

	for (struct event_request *each = event_request_leader(request); each < request; each++) {
		if (!each->wants_most_precision || !each->attr.precise_ip ||
		    !(each->concessions & CONCEDE_GUESTS))
			continue;
		each->attr.precise_ip = 0;
		each->attr.exclude_guest = has_changed = true;
		each->concessions &= ~(unsigned)CONCEDE_GUESTS;
	}
	return has_changed;
}

static bool is_weak(struct event_request *request)
{
	return !request->reads_counters &&
	       (request->is_weak || event_request_leader(request)->is_weak);
}

static void without_branches(struct perf_event_attr *attr)
{
	attr->sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
	attr->branch_sample_type = 0;
}

static void with_any_branch(struct perf_event_attr *attr)
{
	attr->branch_sample_type = attr->branch_sample_type ? PERF_SAMPLE_BRANCH_ANY : 0;
}

static void without_precision(struct perf_event_attr *attr)
{
	attr->precise_ip = 0;
}

static void with_general_registers(struct perf_event_attr *attr)
{
	attr->sample_regs_intr = attr->sample_regs_intr ? sample_general_registers() : 0;
}

static void without_page_sizes(struct perf_event_attr *attr)
{
	attr->sample_type &= ~(uint64_t)(PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE);
}

static void in_every_mode(struct perf_event_attr *attr)
{
	attr->exclude_user = attr->exclude_kernel = attr->exclude_hv = false;
	attr->exclude_idle = attr->exclude_host = attr->exclude_guest = false;
}

/* A counted event is simply shown as not supported. */
static void as_cycles(struct perf_event_attr *attr)
{
	if (!attr->sample_period ||
	    (attr->type != PERF_TYPE_HARDWARE && attr->type != PERF_TYPE_HW_CACHE))
		return;
	attr->type = PERF_TYPE_HARDWARE;
	attr->config &= ~(uint64_t)PERF_HW_EVENT_MASK;
}

/* The first of these that gets the event opened has found the cause. */
static const struct {
	void (*acquit)(struct perf_event_attr *attr);
	const char *cause;
} suspects[] = {
	{ in_every_mode, "with these settings its PMU cannot leave out a mode, as the modifiers "
			 "ukhGHI ask, and as it must for those who may not sample the kernel" },
	{ with_general_registers, "only a precise event has the XMM registers; add :p" },
	{ without_precision, "with these settings the hardware is not that precise; try fewer :p, "
			     "or :P for the most there is" },
	{ with_any_branch, "its PMU records branches, but not by that filter or as call stacks; "
			   "try -b, or --call-graph fp or dwarf" },
	{ without_branches,
	  "it has no branch records, which -b, -j and --call-graph lbr need; only "
	  "the hardware events of some CPUs do" },
	{ as_cycles, "these cores have counters, but none for that event; see `perfsym list`" },
	{ without_page_sizes, "page sizes need Linux 5.11" },
};

static const char *find_cause(const struct open_trial *trial, const struct event_request *request,
			      int errnum)
{
	if (request->is_uncore && request->attr.sample_period)
		return "its PMU counts for many CPUs at once, and takes no samples; use `stat -a`";
	if (request->role == ROLE_MEM_LOADS && errnum == ENODATA)
		return "on this CPU its data sources need a group, as in "
		       "-e '{mem-loads-aux,mem-loads}:P'";
	if (request->role == ROLE_TOPDOWN_METRIC && errnum == EINVAL)
		return "it must be in a group that slots leads, and neither takes samples, as in "
		       "`stat -e '{slots,topdown-retiring}'` or "
		       "`record -e '{slots,cycles,topdown-retiring}:S'`";
	if (would_open_alone(trial, request))
		return "it does not fit in its group, whose PMU has too few counters or is another "
		       "one; make the group smaller, or let :W break it up";
	for (size_t i = 0; i < ARRAY_SIZE(suspects); i++) {
		struct event_request form = *request;

		suspects[i].acquit(&form.attr);
		if (memcmp(&form.attr, &request->attr, sizeof(form.attr)) != 0 &&
		    would_open(trial, form))
			return suspects[i].cause;
	}
	return NULL;
}

/*
 * A frame that holds SVE vectors is found through their length. Only hardware events can record it,
 * and only on a CPU with SVE.
 */
static void add_vector_length(const struct open_trial *trial, struct event_request *request)
{
	struct event_request wider = *request;

	wider.attr.sample_regs_user |= 1ULL << ARM64_VECTOR_LENGTH;
	if (!refusal_of(trial, &wider))
		*request = wider;
}

struct error *event_negotiate(struct event_list *events, struct event_request *request,
			      struct event_place place, int *errnum)
{
	AUTO(open_trial_end) struct open_trial trial = { place };
	const struct perf_event_attr *attr = &request->attr;

	*errnum = 0;
	if (is_taken_on_trust(request))
		return NULL;
	for (;;) {
		TRY(open_predecessors(&trial, request));
		*errnum = search(&trial, request);
		if (!*errnum)
			break;
		if (*errnum == EACCES && !request->chose_modes && !attr->exclude_kernel &&
		    !attr->exclude_user) {
			TRY(fall_back_to_user_mode(events, request));
		} else if (is_weak(request) && would_open_alone(&trial, request)) {
			event_group_break_up(events, request);
		} else if (!would_open_alone(&trial, request) || !blunt_predecessors(request)) {
			request->refusal = find_cause(&trial, request, *errnum);
			return NULL;
		}
	}
	if (arch_of_this_machine() == ARCH_ARM64 && attr->sample_stack_user)
		add_vector_length(&trial, request);
	return NULL;
}

bool event_list_fell_to_user_mode(const struct event_list *events)
{
	vec_for_each(request, &events->requests)
		if (request->attr.exclude_kernel && !request->chose_modes)
			return true;
	return false;
}

struct error *event_fall_back_to_clock(struct event_list *events, struct event_request *request,
				       int errnum, bool *has_changed)
{
	struct perf_event_attr *attr = &request->attr;
	struct slice rest = slice_of(request->name);

	*has_changed = attr->type == PERF_TYPE_HARDWARE &&
		       attr->config == PERF_COUNT_HW_CPU_CYCLES && !request->pmu &&
		       !request->is_grouped && !request->refusal &&
		       (errnum == ENOENT || errnum == ENODEV || errnum == ENXIO);
	if (!*has_changed)
		return NULL;
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	if (slice_is_among(slice_take_until(&rest, ":/"), "cycles cpu-cycles"))
		request->name =
			TRY_ALLOC(arena_printf(&events->arena, "cpu-clock%.*s", SLICE_ARGS(rest)));
	return NULL;
}
