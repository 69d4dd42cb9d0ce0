#include "capture/pmu.h"

#include <ctype.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>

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

struct error *pmu_list(const struct pmu *pmu, const char *folder, struct directory *files)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), PMU_DIRECTORY "/%s/%s", pmu->name, folder);
	return error_tolerate(directory_list(pmu->root, path, files));
}

/* `suffix` is empty for the event's own file. Nearly all drivers name their events in lower case.
 */
static bool read_property(const struct pmu *pmu, struct slice event, const char *suffix,
			  struct kernel_setting *value)
{
	char name[NAME_MAX + 1];

	if (snprintf(name, sizeof(name), "%.*s%s", SLICE_ARGS(event), suffix) > NAME_MAX)
		return false;
	if (read_file(pmu, "events/", slice_of(name), value))
		return true;
	for (char *letter = name; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	return read_file(pmu, "events/", slice_of(name), value);
}

bool pmu_event_terms(const struct pmu *pmu, struct slice event, struct kernel_setting *terms)
{
	const char *dot = event.size ? memrchr(event.data, '.', event.size) : NULL;
	struct slice suffix = dot ? slice_between(dot, slice_end(event)) : (struct slice){ 0 };

	return !slice_is_among(suffix, ".scale .unit .per-pkg .snapshot") &&
	       read_property(pmu, event, "", terms);
}

struct event_measure pmu_event_measure(const struct pmu *pmu, struct slice event)
{
	struct event_measure measure = { 0 };
	struct kernel_setting value;

	if (read_property(pmu, event, ".scale", &value))
		measure.scale = strtod(value.text, NULL);
	if (!isfinite(measure.scale) || measure.scale < 0)
		measure.scale = 0;
	if (read_property(pmu, event, ".unit", &value) &&
	    strlen(value.text) < sizeof(measure.unit) && string_is_safe(value.text))
		memcpy(measure.unit, value.text, strlen(value.text));
	measure.is_per_package = read_property(pmu, event, ".per-pkg", &value);
	measure.is_snapshot = read_property(pmu, event, ".snapshot", &value);
	return measure;
}

static const char *const word_names[] = { "config", "config1", "config2" };

static bool find_word(struct slice name, unsigned *word)
{
	for (unsigned i = 0; i < ARRAY_SIZE(word_names); i++) {
		if (slice_is(name, word_names[i])) {
			*word = i;
			return true;
		}
	}
	return false;
}

bool pmu_has_term(const struct pmu *pmu, struct slice term)
{
	struct kernel_setting file;

	return find_word(term, &(unsigned){ 0 }) || read_file(pmu, "format/", term, &file);
}

struct error *pmu_term_format(const struct pmu *pmu, struct slice term, struct term_format *format)
{
	AUTO(vec_free) struct number_set bits = { 0 };
	struct kernel_setting file;

	format->bits = UINT64_MAX;
	if (find_word(term, &format->word))
		return NULL;
	if (!read_file(pmu, "format/", term, &file))
		return error_new(ERROR_USAGE,
				 "'%.*s' is neither in events/ nor in format/ of " PMU_DIRECTORY
				 "/%s",
				 SLICE_ARGS(term), pmu->name);

	struct slice ranges = slice_of(file.text); /* "config:0-7,32-35" */
	bool has_word = find_word(slice_cut(&ranges, ':'), &format->word);

	TRY(number_set_parse(ranges.data, "bits", &bits));
	if (!has_word || *vec_last(&bits.list) >= 64)
		return error_new(ERROR_UNSUPPORTED, "the term '%.*s' sets %s, which we cannot",
				 SLICE_ARGS(term), file.text);
	format->bits = 0;
	vec_for_each(bit, &bits.list)
		format->bits |= UINT64_C(1) << *bit;
	return NULL;
}

struct error *pmu_set_term(const struct pmu *pmu, struct slice term, uint64_t value,
			   struct perf_event_attr *attr)
{
	__u64 *words[] = { &attr->config, &attr->config1, &attr->config2 };
	struct term_format format = { 0 };
	uint64_t rest = value;

	TRY(pmu_term_format(pmu, term, &format));
	*words[format.word] &= ~format.bits;
	for (uint64_t left = format.bits; left; left &= left - 1, rest >>= 1)
		*words[format.word] |= (rest & 1) << __builtin_ctzll(left);
	return rest ? error_new(ERROR_USAGE, "%#" PRIx64 " does not fit the %d bits of '%.*s'",
				value, __builtin_popcountll(format.bits), SLICE_ARGS(term))
		    : NULL;
}

static uint64_t extract_bits(uint64_t word, uint64_t bits)
{
	uint64_t value = 0;

	for (unsigned place = 0; bits; bits &= bits - 1, place++)
		value |= (word >> __builtin_ctzll(bits) & 1) << place;
	return value;
}

/*
 * A whole word would wipe out the terms that the user gave before the name, so the usual terms are
 * spelled singly. Those of config1 overlap, and nothing says which one is meant.
 */
struct error *pmu_spell_terms(const struct pmu *pmu, const struct perf_event_attr *attr,
			      struct kernel_setting *terms)
{
	static const char *const usual[] = { "event", "umask", "cmask", "thresh",
					     "inv",   "edge",  "any" };
	uint64_t words[] = { attr->config, attr->config1, attr->config2 };
	AUTO(text_free) struct text whole = { 0 };
	AUTO(text_free) struct text single = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(usual) && (!i || words[0]); i++) {
		struct term_format format = { 0 };
		struct error *error = pmu_term_format(pmu, slice_of(usual[i]), &format);

		if (error) {
			TRY(error_tolerate(error));
		} else if (!i || words[format.word] & format.bits) {
			text_printf(&single, ",%s=0x%" PRIx64, usual[i],
				    extract_bits(words[format.word], format.bits));
			words[format.word] &= ~format.bits;
		}
	}
	if (words[0] || !single.size)
		text_printf(&whole, ",config=0x%" PRIx64, words[0]);
	text_put(&whole, single.data, single.size);
	for (size_t i = 1; i < ARRAY_SIZE(words); i++)
		if (words[i])
			text_printf(&whole, ",%s=0x%" PRIx64, word_names[i], words[i]);

	const char *spelled = text_string(&whole);

	TRY(text_error(&single) ?: text_error(&whole));
	snprintf(terms->text, sizeof(terms->text), "%s", spelled + 1);
	return NULL;
}
