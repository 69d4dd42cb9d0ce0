#include "session/cgroups.h"

/* An id gets another path if its cgroup is renamed, or on a kernel that reuses ids. */
struct cgroup_path {
	const char *text;
	uint64_t first_sequence;
	const struct cgroup_path *older;
};

struct cgroup {
	_Atomic(const struct cgroup_path *) newest;
};

struct error *cgroups_add(struct cgroups *cgroups, const struct record *record, uint64_t sequence)
{
	struct cgroup_record named;

	if (!record_decode_cgroup(record, &named))
		return NULL;

	struct cgroup *cgroup = (struct cgroup *)shared_table_get(&cgroups->by_id, named.id);

	if (!cgroup) {
		cgroup = TRY_ALLOC(arena_new(&cgroups->arena, struct cgroup));
		TRY(shared_table_add(&cgroups->by_id, named.id, cgroup));
	}

	struct cgroup_path path = { TRY_ALLOC(arena_strdup_safe(&cgroups->arena, named.path)),
				    sequence, cgroup->newest };

	/* No sample can see a path that is replaced before the next one. */
	if (path.older && path.older->first_sequence == sequence)
		path.older = path.older->older;
	cgroup->newest = TRY_ALLOC(arena_copy(&cgroups->arena, &path, sizeof(path)));
	return NULL;
}

const char *cgroups_path_of(const struct cgroups *cgroups, const struct resolved_sample *sample)
{
	const struct record *record = sample->record;

	if (!record->data || !(record->event->attr.sample_type & PERF_SAMPLE_CGROUP))
		return NULL;

	const struct cgroup *cgroup = shared_table_get(&cgroups->by_id, sample->sample->cgroup);
	const struct cgroup_path *path = cgroup ? cgroup->newest : NULL;

	while (path && path->first_sequence > sample->sequence)
		path = path->older;
	return path ? path->text : NULL;
}

void cgroups_free(struct cgroups *cgroups)
{
	shared_table_free(&cgroups->by_id);
	arena_free(&cgroups->arena);
}
