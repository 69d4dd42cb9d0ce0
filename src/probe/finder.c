#include "probe/finder.h"

#include "capture/number_set.h"

static const struct probe_lookup *lookup_of(const struct probe_finder *finder)
{
	return container_of(finder, const struct probe_lookup, finder);
}

static struct error *find_sites(const struct probe_finder *finder, const struct probe_text *text,
				struct arena *arena, struct probe *probe)
{
	return probe->is_in_kernel ? find_kernel_sites(lookup_of(finder), text, arena, probe)
				   : find_user_sites(lookup_of(finder), text, probe);
}

static struct error *find_variable(const struct probe_finder *finder, struct slice location,
				   struct watched_variable *variable)
{
	return find_watched_variable(lookup_of(finder), location, variable);
}

struct probe_lookup probe_lookup_for(const struct session_options *session,
				     const struct capture_target *target)
{
	struct probe_lookup lookup = { { find_sites, find_variable }, *session };
	uint64_t pid;

	/* Probes are put in this machine, whatever else the verb may read. */
	lookup.session.search.root = NULL;
	lookup.session.filter = (struct filter_options){ 0 };
	lookup.session.selection = (struct event_selection){ 0 };
	if (!target->pids != !target->tids &&
	    slice_to_number(slice_of(target->pids ?: target->tids), &pid) && pid <= INT32_MAX)
		lookup.pid = (int32_t)pid;
	return lookup;
}
