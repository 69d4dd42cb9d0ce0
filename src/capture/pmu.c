#include "capture/pmu.h"

#include <inttypes.h>

#include "base/file.h"

static bool read_file(const struct pmu *pmu, const char *folder, struct slice name,
		      struct kernel_setting *setting)
{
	return kernel_setting_read(setting, pmu->root, PMU_DIRECTORY "/%s/%s%.*s", pmu->name,
				   folder, SLICE_ARGS(name));
}

bool pmu_find(const char *root, const char *name, struct pmu *pmu)
{
	struct kernel_setting type;

	*pmu = (struct pmu){ .root = root, .name = name };
	if (!read_file(pmu, "", slice_of("type"), &type))
		return false;
	pmu->type = (uint32_t)strtoul(type.text, NULL, 10);

	bool is_uncore = read_file(pmu, "", slice_of("cpumask"), &pmu->cpus);

	pmu->is_kind_of_core = !is_uncore && read_file(pmu, "", slice_of("cpus"), &pmu->cpus);
	pmu->is_offline = (is_uncore || pmu->is_kind_of_core) && !pmu->cpus.text[0];
	return true;
}

static int compare_types(const void *left, const void *right)
{
	const struct pmu *a = left, *b = right;

	return COMPARE(a->type, b->type) ?: strcmp(a->name, b->name);
}

struct error *pmu_find_all(const char *root, struct arena *arena, struct pmus *pmus)
{
	AUTO(directory_free) struct directory directory = { 0 };
	struct pmu pmu;

	TRY(error_tolerate(directory_list(root, PMU_DIRECTORY, &directory)));
	vec_for_each(entry, &directory.entries)
		if (pmu_find(root, TRY_ALLOC(arena_strdup(arena, entry->name)), &pmu))
			TRY(vec_push(&pmus->list, pmu));
	vec_sort(&pmus->list, compare_types);
	return NULL;
}

bool pmu_event_terms(const struct pmu *pmu, struct slice event, struct kernel_setting *terms)
{
	return read_file(pmu, "events/", event, terms);
}

static __u64 *config_word(struct perf_event_attr *attr, struct slice name)
{
	if (slice_is(name, "config"))
		return &attr->config;
	if (slice_is(name, "config1"))
		return &attr->config1;
	return slice_is(name, "config2") ? &attr->config2 : NULL;
}

struct error *pmu_set_term(const struct pmu *pmu, struct slice term, uint64_t value,
			   struct perf_event_attr *attr)
{
	AUTO(vec_free) struct number_set bits = { 0 };
	__u64 *word = config_word(attr, term);
	struct kernel_setting format;

	if (word) {
		*word = value;
		return NULL;
	}
	if (!read_file(pmu, "format/", term, &format))
		return error_new(ERROR_USAGE,
				 "'%.*s' is neither in events/ nor in format/ of " PMU_DIRECTORY
				 "/%s",
				 SLICE_ARGS(term), pmu->name);

	/* "config:0-7,32-35": the value's bits go to these, lowest first. */
	struct slice ranges = slice_of(format.text);
	uint64_t rest = value;

	word = config_word(attr, slice_cut(&ranges, ':'));
	TRY(number_set_parse(ranges.data, "bits", &bits));
	if (!word || *vec_last(&bits.list) >= 64)
		return error_new(ERROR_UNSUPPORTED, "the term '%.*s' sets %s, which we cannot",
				 SLICE_ARGS(term), format.text);
	vec_for_each(bit, &bits.list) {
		*word = (*word & ~(1ULL << *bit)) | (rest & 1) << *bit;
		rest >>= 1;
	}
	return rest ? error_new(ERROR_USAGE, "%#" PRIx64 " does not fit the %zu bits of '%.*s'",
				value, bits.list.count, SLICE_ARGS(term))
		    : NULL;
}
