#include "record/live/cgroup_watch.h"

static struct error *note_known(struct cgroup_watch *watch, uint64_t id)
{
	return table_get(&watch->known, id) ? NULL : table_add(&watch->known, id, watch);
}

struct error *cgroup_watch_see(struct cgroup_watch *watch, const struct record *record)
{
	struct cgroup_record cgroup;
	struct sample sample;

	if (record->type == RECORD_CGROUP && record_decode_cgroup(record, &cgroup))
		return note_known(watch, cgroup.id);
	if (record->type != RECORD_SAMPLE || !sample_decode(record, &sample) || !sample.cgroup ||
	    table_get(&watch->known, sample.cgroup))
		return NULL;
	watch->earliest = watch->unknown.count ? MIN(watch->earliest, record->time) : record->time;
	return vec_push(&watch->unknown, sample.cgroup);
}

struct cgroup_listing {
	struct cgroup_visitor visitor;
	struct cgroup_watch *watch;
	struct synthesizer to;
};

static struct error *put_if_new(struct cgroup_visitor *visitor, uint64_t id, const char *path)
{
	struct cgroup_listing *listing = container_of(visitor, struct cgroup_listing, visitor);

	if (!table_get(&listing->watch->known, id))
		synthesize_cgroup(&listing->to, &(struct cgroup_record){ id, path });
	return note_known(listing->watch, id);
}

struct error *cgroup_watch_list(struct cgroup_watch *watch, struct synthesizer to)
{
	struct cgroup_listing listing = { { put_if_new }, watch, to };

	return cgroups_visit(&listing.visitor);
}

struct error *cgroup_watch_update(struct cgroup_watch *watch, struct synthesizer to)
{
	if (!watch->unknown.count)
		return NULL;
	to.time = watch->earliest - 1;
	TRY(error_tolerate(cgroup_watch_list(watch, to)));
	vec_for_each(id, &watch->unknown)
		TRY(note_known(watch, *id));
	watch->unknown.count = 0;
	return NULL;
}

void cgroup_watch_free(struct cgroup_watch *watch)
{
	table_free(&watch->known);
	vec_free(&watch->unknown);
}
