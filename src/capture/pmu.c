#include "capture/pmu.h"

#include <inttypes.h>

static bool read_file(const struct pmu *pmu, const char *folder, struct slice name,
		      struct setting *setting)
{
	return setting_read(setting, pmu->root, PMU_DIRECTORY "/%s/%s%.*s", pmu->name, folder,
			    SLICE_ARGS(name));
}

bool pmu_find(const char *root, const char *name, struct pmu *pmu)
{
	struct setting type;

	*pmu = (struct pmu){ .root = root, .name = name };
	if (!read_file(pmu, "", slice_of("type"), &type))
		return false;
	pmu->type = (uint32_t)strtoul(type.text, NULL, 10);
	if (!read_file(pmu, "", slice_of("cpumask"), &pmu->cpus))
		read_file(pmu, "", slice_of("cpus"), &pmu->cpus);
	return true;
}

bool pmu_event_terms(const struct pmu *pmu, struct slice event, struct setting *terms)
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
	AUTO(vec_free) struct numbers bits = { 0 };
	__u64 *word = config_word(attr, term);
	struct setting format;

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
	TRY(numbers_parse(ranges.data, "bits", &bits));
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
