#include "stat/cgroup_search.h"

#include "base/pattern.h"
#include "base/scan.h"

struct cgroup_search {
	struct cgroup_visitor visitor;
	struct pattern *pattern;
	struct text *names;
};

static struct error *add_if_matching(struct cgroup_visitor *visitor, uint64_t id UNUSED,
				     const char *path)
{
	struct cgroup_search *search = container_of(visitor, struct cgroup_search, visitor);
	const char *name = path[1] ? path + 1 : path;
	bool matches = false;

	if (string_is_safe(name) && !strchr(name, ','))
		TRY(pattern_test(search->pattern, name, &matches));
	if (matches)
		text_printf(search->names, ",%s", name);
	return NULL;
}

/* Appends a comma and a name for each cgroup that `given` stands for. */
static struct error *add_cgroup_names(struct slice given, struct text *names)
{
	AUTO_FREE char *source = TRY_ALLOC(strndup(given.data, given.size));
	struct cgroup_search search = { { add_if_matching }, .names = names };
	size_t size = names->size;

	if (!strpbrk(source, "{}[]()|*+?^$")) {
		text_printf(names, ",%s", *source ? source : "/");
		return NULL;
	}
	TRY(pattern_compile("--for-each-cgroup", source, &search.pattern));

	struct error *error = cgroups_visit(&search.visitor);

	pattern_destroy(search.pattern);
	if (!error && names->size == size && !names->failed)
		return error_new(ERROR_NOT_FOUND, "no cgroup matches '%s'", source);
	return error;
}

struct error *cgroup_list_open_matching(const char *list, struct cgroup_list *cgroups)
{
	AUTO(text_free) struct text names = { 0 };
	struct slice rest = slice_of(list);

	do
		TRY(add_cgroup_names(slice_cut(&rest, ','), &names));
	while (rest.size);
	TRY(text_error(&names));
	return cgroup_list_open(text_string(&names) + 1, cgroups);
}
