#include "capture/hardware_features.h"

#include "base/file.h"
#include "capture/pmu.h"
#include "recording/feature_encoding.h"
#include "recording/features.h"

/* A feature that is a count and as many entries. */
struct counted_feature {
	uint32_t count;
	struct text entries;
};

static void counted_feature_free(struct counted_feature *feature)
{
	text_free(&feature->entries);
}

static void put_counted(struct text *out, const struct counted_feature *feature)
{
	put_u32(out, feature->count);
	text_put(out, feature->entries.data, feature->entries.size);
	out->failed |= feature->entries.failed;
}

static struct error *set_feature(struct recording_info *info, enum feature feature,
				 const struct text *contents)
{
	TRY(text_error(contents));
	TRY(recording_set_feature(
		info, feature, (struct bytes){ (const uint8_t *)contents->data, contents->size }));
	return features_decode(info, feature);
}

static struct error *set_counted(struct recording_info *info, enum feature feature,
				 const struct counted_feature *counted)
{
	AUTO(text_free) struct text contents = { 0 };

	put_counted(&contents, counted);
	return counted->count ? set_feature(info, feature, &contents) : NULL;
}

static struct error *set_string(struct recording_info *info, enum feature feature,
				struct text *string)
{
	AUTO(text_free) struct text contents = { 0 };

	put_feature_string(&contents, text_string(string));
	TRY(text_error(string));
	return string->size ? set_feature(info, feature, &contents) : NULL;
}

/* Appends the value of the first line of /proc/cpuinfo that has this label. */
static void put_cpu_fact(struct text *out, const struct kernel_setting *cpu_info, const char *label)
{
	struct line_scanner lines = line_scanner_over(cpu_info->text, strlen(cpu_info->text));

	for (struct slice line; scan_line(&lines, &line);) {
		if (slice_is(slice_trim(slice_cut(&line, ':'), "", " \t"), label)) {
			line = slice_trim(line, " ", "");
			text_printf(out, "%s%.*s", out->size ? "," : "", SLICE_ARGS(line));
			return;
		}
	}
}

static struct error *describe_cpu(struct recording_info *info)
{
	static const char *const parts_of_id[] = { "vendor_id", "cpu family", "model", "stepping" };
	AUTO(text_free) struct text id = { 0 };
	AUTO(text_free) struct text model = { 0 };
	struct kernel_setting setting;

	kernel_setting_read(&setting, NULL, "/proc/cpuinfo");
	put_cpu_fact(&model, &setting, "model name");
	for (size_t i = 0; i < ARRAY_SIZE(parts_of_id) && arch_is_x86(info->arch); i++)
		put_cpu_fact(&id, &setting, parts_of_id[i]);
	if (info->arch == ARCH_ARM64 &&
	    kernel_setting_read(&setting, NULL,
				"/sys/devices/system/cpu/cpu0/regs/identification/midr_el1"))
		text_puts(&id, setting.text);
	TRY(set_string(info, FEATURE_CPUDESC, &model));
	return set_string(info, FEATURE_CPUID, &id);
}

static struct error *read_capabilities(const struct pmu *pmu, struct arena *arena,
				       struct counted_feature *capabilities)
{
	const char *path = TRY_ALLOC(arena_printf(arena, PMU_DIRECTORY "/%s/caps", pmu->name));
	AUTO(directory_free) struct directory directory = { 0 };
	struct kernel_setting value;

	TRY(error_tolerate(directory_list(NULL, path, &directory)));
	vec_for_each(entry, &directory.entries) {
		if (!kernel_setting_read(&value, NULL, "%s/%s", path, entry->name))
			continue;
		capabilities->count++;
		put_feature_string(&capabilities->entries, entry->name);
		put_feature_string(&capabilities->entries, value.text);
	}
	return NULL;
}

/* The PMU that is called "cpu" has a feature of its own, and the others share one. */
static struct error *describe_capabilities(const struct pmu *pmu, struct recording_info *info,
					   struct counted_feature *shared)
{
	AUTO(counted_feature_free) struct counted_feature own = { 0 };

	TRY(read_capabilities(pmu, &info->arena, &own));
	if (streq(pmu->name, "cpu"))
		return set_counted(info, FEATURE_CPU_PMU_CAPS, &own);
	if (own.count) {
		shared->count++;
		put_counted(&shared->entries, &own);
		put_feature_string(&shared->entries, pmu->name);
	}
	return NULL;
}

static struct error *describe_pmus(struct recording_info *info)
{
	AUTO(counted_feature_free) struct counted_feature types = { 0 };
	AUTO(counted_feature_free) struct counted_feature kinds = { 0 };
	AUTO(counted_feature_free) struct counted_feature capabilities = { 0 };
	AUTO(vec_free) struct pmus pmus = { 0 };

	TRY(pmu_find_all(NULL, &info->arena, &pmus));
	vec_for_each(pmu, &pmus.list) {
		types.count++;
		put_u32(&types.entries, pmu->type);
		put_feature_string(&types.entries, pmu->name);
		if (pmu->is_kind_of_core && !pmu->is_offline) {
			kinds.count++;
			put_feature_string(&kinds.entries, pmu->name);
			put_feature_string(&kinds.entries, pmu->cpus.text);
		}
		/* A server has hundreds of uncore PMUs, and none of them samples. */
		if (pmu->is_kind_of_core || !pmu->cpus.text[0])
			TRY(describe_capabilities(pmu, info, &capabilities));
	}
	TRY(set_counted(info, FEATURE_PMU_MAPPINGS, &types));
	TRY(set_counted(info, FEATURE_PMU_CAPS, &capabilities));
	return kinds.count > 1 ? set_counted(info, FEATURE_HYBRID_TOPOLOGY, &kinds) : NULL;
}

static bool has_pmu_of_its_own(const struct perf_event_attr *attr)
{
	return attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_TRACEPOINT &&
	       attr->type != PERF_TYPE_BREAKPOINT;
}

/* With this feature, which is empty, perf's report is about branches unless it is told otherwise.
 */
static bool is_about_branches(const struct recording_info *info)
{
	bool has_branches = false;

	vec_for_each(event, &info->events) {
		const struct perf_event_attr *attr = &(*event)->attr;

		if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK &&
		    !(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
			has_branches = true;
		else if (attr->sample_period && !event_is_software(*event, PERF_COUNT_SW_DUMMY))
			return false;
	}
	return has_branches;
}

struct error *hardware_features_add(struct recording_info *info)
{
	bool is_needed = false;

	vec_for_each(event, &info->events)
		is_needed |= has_pmu_of_its_own(&(*event)->attr);
	if (!is_needed)
		return NULL;
	if (is_about_branches(info))
		TRY(recording_set_feature(info, FEATURE_BRANCH_STACK,
					  (struct bytes){ (const uint8_t *)"", 0 }));
	TRY(describe_cpu(info));
	return describe_pmus(info);
}
