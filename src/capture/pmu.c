#include "capture/pmu.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>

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

/* A box has a number or an address. Two hex digits are too few for one: cpum_cf is a name. */
static bool is_box_number(struct slice text)
{
	slice_skip(&text, "_");
	return text.size && (!slice_trim(text, DECIMALS, "").size ||
			     (text.size > 2 && !slice_trim(text, HEXADECIMALS, "").size));
}

static const char *without_uncore(const char *name)
{
	return starts_with(name, "uncore_") ? name + strlen("uncore_") : name;
}

static bool name_matches(const char *name, const char *pattern)
{
	struct slice rest = slice_of(without_uncore(name));

	return fnmatch(pattern, name, 0) == 0 ||
	       fnmatch(without_uncore(pattern), rest.data, 0) == 0 ||
	       (slice_skip(&rest, without_uncore(pattern)) && is_box_number(rest) &&
		/* uncore_cha_1 is one box, and does not stand for uncore_cha_10. */
		(*rest.data == '_' || !is_one_of(rest.data[-1], DECIMALS)));
}

bool pmu_matches(const struct pmu *pmu, const char *pattern)
{
	struct kernel_setting alias;

	return *without_uncore(pattern) && (name_matches(pmu->name, pattern) ||
					    (read_file(pmu, "", slice_of("alias"), &alias) &&
					     name_matches(alias.text, pattern)));
}

struct slice pmu_family(const struct pmu *pmu)
{
	const char *suffix = strrchr(pmu->name, '_');

	return suffix && is_box_number(slice_of(suffix)) ? slice_between(pmu->name, suffix)
							 : slice_of(pmu->name);
}

bool pmu_event_terms(const struct pmu *pmu, struct slice event, struct kernel_setting *terms)
{
	return read_file(pmu, "events/", event, terms);
}

static bool read_property(const struct pmu *pmu, struct slice event, const char *property,
			  struct kernel_setting *value)
{
	return kernel_setting_read(value, pmu->root, PMU_DIRECTORY "/%s/events/%.*s.%s", pmu->name,
				   SLICE_ARGS(event), property);
}

struct event_measure pmu_event_measure(const struct pmu *pmu, struct slice event)
{
	struct event_measure measure = { 0 };
	struct kernel_setting value;

	if (read_property(pmu, event, "scale", &value))
		measure.scale = strtod(value.text, NULL);
	if (!isfinite(measure.scale) || measure.scale < 0)
		measure.scale = 0;
	if (read_property(pmu, event, "unit", &value) &&
	    strlen(value.text) < sizeof(measure.unit) && string_is_safe(value.text))
		memcpy(measure.unit, value.text, strlen(value.text));
	measure.is_per_package = read_property(pmu, event, "per-pkg", &value);
	measure.is_snapshot = read_property(pmu, event, "snapshot", &value);
	return measure;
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
