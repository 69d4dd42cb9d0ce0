#include "capture/probe_relay.h"

#include <errno.h>

#include "capture/bpf_listing.h"
#include "capture/open.h"
#include "capture/probe_gate.h"

enum {
	CPU_SLOT = -8
};

/* A line of the cache for each CPU. */
struct relay_count {
	uint64_t hits, unused[CACHE_LINE / sizeof(uint64_t) - 1];
};

static int load_program(const struct probe_gate *gate, const struct probe_relay *relay)
{
	struct bpf_listing listing = bpf_listing_begin();

	if (gate->map_fd)
		probe_gate_emit_test(&listing, gate);
	emit_call(&listing, BPF_FUNC_get_smp_processor_id);
	emit_save(&listing, BPF_W, CPU_SLOT);
	emit_copy(&listing, BPF_REG_1, BPF_CONTEXT);
	emit_map(&listing, BPF_REG_2, relay->events_fd);
	emit_number(&listing, BPF_REG_3, BPF_F_CURRENT_CPU);
	emit_slot_address(&listing, BPF_REG_4, CPU_SLOT);
	emit_number(&listing, BPF_REG_5, 0);
	emit_call(&listing, BPF_FUNC_perf_event_output);
	/* An event that is enabled but has no ring buffer has no space. */
	emit_require(&listing, BPF_JEQ, -ENOSPC);
	emit_map(&listing, BPF_REG_1, relay->counts_fd);
	emit_slot_address(&listing, BPF_REG_2, CPU_SLOT);
	emit_call(&listing, BPF_FUNC_map_lookup_elem);
	emit_require(&listing, BPF_JNE, 0);
	emit_number(&listing, BPF_REG_1, 1);
	emit(&listing, BPF_STX | BPF_ATOMIC | BPF_DW, BPF_REG_0, BPF_REG_1, 0, BPF_ADD);
	emit_return_zero(&listing);
	return bpf_listing_load(&listing, BPF_PROG_TYPE_KPROBE);
}

/* A site's program runs on every CPU, whether or not the site's own event is enabled. */
static struct error *open_sites(struct probe_set *probes, const struct event_request *request,
				struct event_place place, int program_fd)
{
	struct perf_event_attr attr = { .type = request->attr.type,
					.config = request->attr.config,
					.disabled = true };

	vec_for_each(site, &request->probe->sites) {
		int fd = probe_site_open(attr, request->probe, site, place, -1, program_fd);

		TRY(probe_set_keep(probes, fd < 0 ? -errno : fd));
	}
	return NULL;
}

static struct error *make_relay(struct probe_set *probes, const struct resolved_target *target,
				struct event_request *request)
{
	const struct number_set *online = &target->online_cpus;
	uint32_t cpu_count = (uint32_t)*vec_last(&online->list) + 1;
	struct event_place place = { ANY_THREAD, online->list.items[0] };
	struct probe *probe = request->probe;
	struct probe_gate gate = probe->gate;
	struct probe_relay relay;

	if (target->kind != TARGET_CPUS && !gate.map_fd) {
		TRY(probe_gate_make(probes, target, false, &gate));
		/* Then no other process has to stop at a uprobe. */
		if (target->threads.list.count == 1)
			place = (struct event_place){ target->threads.list.items[0], -1 };
	}
	relay.events_fd = bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "perfsym_events",
					 sizeof(uint32_t), sizeof(int), cpu_count, NULL);
	TRY(probe_set_keep(probes, relay.events_fd));
	relay.counts_fd = bpf_map_create(BPF_MAP_TYPE_ARRAY, "perfsym_counts", sizeof(uint32_t),
					 sizeof(struct relay_count), cpu_count, NULL);
	TRY(probe_set_keep(probes, relay.counts_fd));

	int program_fd = load_program(&gate, &relay);

	TRY(probe_set_keep(probes, program_fd));
	TRY(open_sites(probes, request, place, program_fd));
	probe->relay = relay;
	request->is_system_wide |= target->kind != TARGET_CPUS;
	request->attr.enable_on_exec = false;
	/* The kernel would give each sample the period 0. */
	request->attr.sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
	return NULL;
}

static bool can_be_relayed(const struct event_list *events, const struct event_request *request)
{
	const struct perf_event_attr *attr = &request->attr;
	bool is_grouped = request->is_member ||
			  (request != vec_last(&events->requests) && request[1].is_member);

	return !is_grouped && !attr->freq && attr->sample_period <= 1 &&
	       !(attr->sample_type & PERF_SAMPLE_READ) &&
	       !(request->probe->is_in_kernel ? attr->exclude_kernel : attr->exclude_user);
}

struct error *probe_relay_install(struct event_list *events, const struct resolved_target *target)
{
	vec_for_each(request, &events->requests) {
		size_t kept = events->probes.descriptors.count;

		if (!request->probe || !can_be_relayed(events, request))
			continue;
		request->probe->relay = (struct probe_relay){ 0 };
		/* If it is the probe that the kernel refuses, opening it directly will say why. */
		TRY(error_tolerate(make_relay(&events->probes, target, request)));
		if (!request->probe->relay.events_fd)
			probe_set_close(&events->probes, kept);
	}
	return NULL;
}

bool probe_relay_connect(const struct probe *probe, int32_t cpu, int fd)
{
	return bpf_map_update_elem(probe->relay.events_fd, &cpu, &fd, BPF_ANY) == 0;
}

bool probe_relay_count(const struct probe *probe, int32_t cpu, uint64_t *count)
{
	struct relay_count value = { 0 };
	bool is_read = bpf_map_lookup_elem(probe->relay.counts_fd, &cpu, &value) == 0;

	*count = value.hits;
	return is_read;
}
