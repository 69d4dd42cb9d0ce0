#include "capture/negotiate.h"

#include <errno.h>

#include "base/arch.h"
#include "capture/open_failure.h"

static struct error *fall_back_to_user_mode(struct event_list *events,
					    struct event_request *request)
{
	const char *name = request->name;
	bool ends_in_modifiers = strchr(name, '/') ||
				 (strchr(name, ':') && request->attr.type != PERF_TYPE_TRACEPOINT);

	request->attr.exclude_kernel = request->attr.exclude_hv = true;
	request->attr.exclude_callchain_kernel = true;
	request->name = TRY_ALLOC(
		arena_printf(&events->arena, "%s%su", name, ends_in_modifiers ? "" : ":"));
	return NULL;
}

/*
 * A frame that holds SVE vectors is found through their length, arm64's register 46. Only hardware
 * events can record it, and only on a CPU with SVE.
 */
static void add_vector_length(struct perf_event_attr *attr, int32_t thread, int32_t cpu)
{
	struct perf_event_attr wider = *attr;

	if (arch_of_this_machine() != ARCH_ARM64 || !attr->sample_stack_user)
		return;
	wider.sample_regs_user |= 1ULL << 46;
	if (perf_event_can_open(&wider, thread, cpu))
		*attr = wider;
}

struct error *event_negotiate(struct event_list *events, struct event_request *request,
			      struct event_place place, int *errnum)
{
	struct perf_event_attr *attr = &request->attr;

	*errnum = 0;
	/* Closing a tracepoint waits for every CPU, so the privileged do not try one first. */
	if (attr->type == PERF_TYPE_TRACEPOINT && perf_permissions_read().is_privileged)
		return NULL;

	while (!perf_event_can_open(attr, place.thread, place.cpu)) {
		int refusal = errno;

		if (refusal == EACCES && !request->chose_modes && !attr->exclude_kernel &&
		    !attr->exclude_user) {
			TRY(fall_back_to_user_mode(events, request));
		} else if (request->wants_most_precision && attr->precise_ip) {
			attr->precise_ip--;
		} else if (refusal == EINVAL && !request->chose_guest_or_host &&
			   attr->exclude_guest) {
			attr->exclude_guest = false;
		} else if (refusal != ENOENT || !event_request_unbind(request)) {
			*errnum = refusal;
			return NULL;
		}
	}
	add_vector_length(attr, place.thread, place.cpu);
	return NULL;
}
