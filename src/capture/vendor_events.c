#include "capture/vendor_events.h"

#include <ctype.h>
#include <stdio.h>

#include "capture/generic_events.h"
#include "capture/vendor_names.h"

enum {
	EVENTS_TRIED = 32
};

/* Leaves `type` alone if no event of the table can be encoded, as when its PMU has no driver. */
static struct error *find_type(const struct libpfm *libpfm, const struct libpfm_table *table,
			       uint32_t *type)
{
	AUTO(vec_free) struct libpfm_events events = { 0 };
	AUTO(text_free) struct text name = { 0 };
	struct libpfm_encoding encoding = { *type };

	TRY(libpfm_list(libpfm, table, EVENTS_TRIED, &events));
	vec_for_each(event, &events.list) {
		name.size = 0;
		vendor_put_name(&name, event);
		TRY(text_error(&name));

		struct error *error = libpfm_encode(libpfm, table, text_string(&name), &encoding);

		if (!error)
			break;
		TRY(error_tolerate(error));
	}
	*type = encoding.type;
	return NULL;
}

static size_t count_core_tables(const struct libpfm *libpfm)
{
	size_t count = 0;

	vec_for_each(table, &libpfm->tables)
		count += table->is_of_core;
	return count;
}

static bool counts_table(const struct pmu *pmu, const struct vendor_events *vendor,
			 const struct libpfm_table *table, uint32_t type)
{
	if (type != PERF_TYPE_RAW)
		return pmu->type == type;
	/* libpfm falls back to the raw type if it finds no uncore PMU, or no cpu_atom. */
	if (!table->is_of_core || strstr(table->description, "E-Core"))
		return false;
	/* Arm's PMUs have other types, and a lone table is that of the first CPU. */
	return pmu->type == PERF_TYPE_RAW || (pmu->is_kind_of_core && pmu->cpus.text[0] == '0' &&
					      count_core_tables(&vendor->libpfm) == 1);
}

static const struct libpfm_table *table_of(const struct vendor_events *vendor,
					   const struct pmu *pmu)
{
	vec_for_each(each, &vendor->pmus)
		if (each->pmu.type == pmu->type)
			return each->table;
	return NULL;
}

static struct error *bind_table(struct vendor_events *vendor, const struct libpfm_table *table,
				const struct pmu *pmus, size_t count)
{
	uint32_t type = UINT32_MAX;

	TRY(find_type(&vendor->libpfm, table, &type));
	for (const struct pmu *pmu = pmus; count--; pmu++)
		if (counts_table(pmu, vendor, table, type) && !table_of(vendor, pmu))
			return vec_push(&vendor->pmus, (struct vendor_pmu){ *pmu, table });
	return NULL;
}

/* libpfm has a table for each box that it expects, but a sum must cover all that there are. */
static struct error *share_table(struct vendor_events *vendor, const struct pmu *box)
{
	vec_for_each(each, &vendor->pmus)
		if (pmus_are_boxes_of_one_kind(&each->pmu, box) && !table_of(vendor, box)) {
			struct vendor_pmu shared = { *box, each->table };

			return vec_push(&vendor->pmus, shared);
		}
	return NULL;
}

struct error *vendor_events_load(struct vendor_events *vendor, const struct pmus *pmus)
{
	static const struct pmu absent = { .name = "cpu", .type = PERF_TYPE_RAW };

	if (vendor->is_loaded)
		return NULL;
	vendor->is_loaded = vendor->lacks_counters = true;
	vec_for_each(pmu, &pmus->list)
		vendor->lacks_counters &= !pmu_is_of_cores(pmu);
	TRY(libpfm_load(&vendor->libpfm));
	vec_for_each(table, &vendor->libpfm.tables)
		TRY(table->is_of_core && vendor->lacks_counters
			    ? bind_table(vendor, table, &absent, 1)
			    : bind_table(vendor, table, pmus->list.items, pmus->list.count));
	vec_for_each(pmu, &pmus->list)
		TRY(share_table(vendor, pmu));
	return NULL;
}

void vendor_events_free(struct vendor_events *vendor)
{
	vec_free(&vendor->pmus);
	libpfm_free(&vendor->libpfm);
}

/* Takes TABLE:: off the front of a name, and returns TABLE. */
static struct slice cut_table(struct slice *name)
{
	struct slice rest = *name, table = slice_take_until(&rest, ":");

	if (!slice_skip(&rest, "::"))
		return (struct slice){ 0 };
	*name = rest;
	return table;
}

/* In perf's spelling the unit mask follows a dot, and :e or :S is then a modifier of perf's. */
static bool is_attribute(const struct vendor_events *vendor, struct slice event, struct slice word)
{
	if (slice_trim(word, EVENT_MODIFIERS, "").size)
		return true;
	vec_for_each(each, &vendor->pmus)
		if (!slice_find(event, ".") &&
		    libpfm_has_attribute(&vendor->libpfm, each->table, event, word))
			return true;
	return false;
}

struct slice vendor_name_in(const struct vendor_events *vendor, struct slice text)
{
	struct slice name = slice_take_until(&text, "/"), rest = name;

	cut_table(&rest);

	struct slice event = slice_take_until(&rest, ":");
	const char *last = rest.size ? memrchr(rest.data, ':', rest.size) : NULL;

	if (!last || text.size ||
	    is_attribute(vendor, event, slice_between(last + 1, slice_end(rest))))
		return name;
	return slice_between(name.data, last);
}

/* The vendors have dots within the names of unit masks, where libpfm has underscores. */
static void respell(struct text *name)
{
	bool is_in_mask = false;

	for (size_t i = 0; i < name->size; i++) {
		if (name->data[i] == '.') {
			name->data[i] = is_in_mask ? '_' : ':';
			is_in_mask = true;
		}
	}
}

static struct error *encode_as(const struct libpfm *libpfm, const struct libpfm_table *table,
			       struct text *spelling, struct libpfm_encoding *encoding)
{
	respell(spelling);

	const char *event = text_string(spelling);

	TRY(text_error(spelling));
	TRY(libpfm_encode(libpfm, table, event, encoding));
	vendor_encoding_correct(table, event, encoding);
	return NULL;
}

static struct error *encode(const struct libpfm *libpfm, const struct libpfm_table *table,
			    struct slice name, struct libpfm_encoding *encoding)
{
	AUTO(text_free) struct text spelling = { 0 };

	text_put(&spelling, name.data, name.size);

	struct error *error = encode_as(libpfm, table, &spelling, encoding);
	struct slice attributes = name, event = slice_take_until(&attributes, ":");

	spelling.size = 0;
	if (!error || error->code != ERROR_NOT_FOUND || !vendor_name_translate(event, &spelling))
		return error;
	error_free(error);
	text_put(&spelling, attributes.data, attributes.size);
	return encode_as(libpfm, table, &spelling, encoding);
}

struct error *vendor_event_find(const struct vendor_events *vendor, const struct pmu *pmu,
				struct slice name, struct vendor_event *event)
{
	const struct libpfm_table *table = table_of(vendor, pmu);
	struct slice wanted_table = cut_table(&name);
	struct libpfm_encoding encoding = { 0 };

	event->terms.text[0] = event->modifiers[0] = '\0';
	if (!table || (wanted_table.size && !slice_is_caseless(wanted_table, table->name)))
		return NULL;

	struct error *error = encode(&vendor->libpfm, table, name, &encoding);

	if (error && error->code == ERROR_USAGE)
		return error_wrap(error, "libpfm4 refuses it for %s", table->name);
	if (error)
		return error_tolerate(error);
	snprintf(event->modifiers, sizeof(event->modifiers), "%s%s", encoding.modes,
		 encoding.machines);
	return pmu_spell_terms(pmu,
			       &(struct perf_event_attr){ .config = encoding.config,
							  .config1 = encoding.config1,
							  .config2 = encoding.config2 },
			       &event->terms);
}

void vendor_put_name(struct text *text, const struct libpfm_event *event)
{
	size_t start = text->size;

	text_puts(text, event->name);
	if (event->unit_mask)
		text_printf(text, ".%s", event->unit_mask);
	for (size_t i = start; i < text->size; i++)
		text->data[i] = (char)tolower((unsigned char)text->data[i]);
}
