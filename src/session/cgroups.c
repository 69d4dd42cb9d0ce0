#include "session/cgroups.h"

#include <inttypes.h>
#include <stdio.h>

/* An id gets another path if its cgroup is renamed, or on a kernel that reuses ids. */
struct cgroup_path {
	const char *text;
	uint64_t first_sequence;
	const struct cgroup_path *older;
};

struct cgroup {
	_Atomic(const struct cgroup_path *) newest;
};

static struct error *add_path(struct cgroups *cgroups, struct shared_table *table, uint64_t key,
			      const char *text, uint64_t sequence)
{
	struct cgroup *cgroup = (struct cgroup *)shared_table_get(table, key);

	if (!cgroup) {
		cgroup = TRY_ALLOC(arena_new(&cgroups->arena, struct cgroup));
		TRY(shared_table_add(table, key, cgroup));
	}

	struct cgroup_path path = { TRY_ALLOC(arena_strdup_safe(&cgroups->arena, text)), sequence,
				    cgroup->newest };

	/* No sample can see a path that is replaced before the next one. */
	if (path.older && path.older->first_sequence == sequence)
		path.older = path.older->older;
	cgroup->newest = TRY_ALLOC(arena_copy(&cgroups->arena, &path, sizeof(path)));
	return NULL;
}

struct error *cgroups_add(struct cgroups *cgroups, const struct record *record, uint64_t sequence)
{
	struct namespaces_record all;
	struct cgroup_record named;
	char text[48];

	if (record->type == RECORD_CGROUP && record_decode_cgroup(record, &named))
		return add_path(cgroups, &cgroups->by_id, named.id, named.path, sequence);
	if (record->type != RECORD_NAMESPACES || !record_decode_namespaces(record, &all) ||
	    all.count <= CGROUP_NS_INDEX)
		return NULL;

	uint64_t inode = load_u64(all.links, 2 * CGROUP_NS_INDEX + 1);

	snprintf(text, sizeof(text), "%" PRIu64 "/%#" PRIx64,
		 load_u64(all.links, 2 * CGROUP_NS_INDEX), inode);
	return add_path(cgroups, &cgroups->namespaces_by_tid, (uint32_t)all.tid,
			inode ? text : "unknown", sequence);
}

static const char *path_at(const struct shared_table *table, uint64_t key, uint64_t sequence)
{
	const struct cgroup *cgroup = shared_table_get(table, key);
	const struct cgroup_path *path = cgroup ? cgroup->newest : NULL;

	while (path && path->first_sequence > sequence)
		path = path->older;
	return path ? path->text : NULL;
}

const char *cgroups_path_of(const struct cgroups *cgroups, const struct resolved_sample *sample)
{
	const struct record *record = sample->record;

	if (!record->data || !(record->event->attr.sample_type & PERF_SAMPLE_CGROUP))
		return NULL;
	return path_at(&cgroups->by_id, sample->sample->cgroup, sample->sequence);
}

const char *cgroups_namespace_of(const struct cgroups *cgroups,
				 const struct resolved_sample *sample)
{
	return path_at(&cgroups->namespaces_by_tid, (uint32_t)sample->sample->tid,
		       sample->sequence);
}

void cgroups_free(struct cgroups *cgroups)
{
	shared_table_free(&cgroups->by_id);
	shared_table_free(&cgroups->namespaces_by_tid);
	arena_free(&cgroups->arena);
}
