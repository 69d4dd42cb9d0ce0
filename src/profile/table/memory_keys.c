#include "profile/table/memory_keys.h"

#include "format/demangle.h"
#include "recording/data_source.h"
#include "resolve/found_place.h"
#include "session/session.h"

static struct error *use_scratch(const struct key_query *query, struct key_value *value)
{
	value->text = text_string(query->scratch);
	return NULL;
}

/* Leaves the name of the type in `value`. Those without one sort last. */
static struct error *find_access(const struct key_query *query, struct key_value *value,
				 const struct memory_access **access)
{
	const struct resolved_sample *sample = query->sample;
	const struct function *function = (sample->hidden_leaf ?: sample->leaf)->function;
	uint64_t position = sample->hidden_leaf
				    ? sample->hidden_leaf->function_offset
				    : offset_in_function(sample->leaf, sample->ip->place);
	struct function_accesses accesses;

	TRY(object_accesses_in(function->object, &function->symbol, &accesses));
	*access = access_sampled(&accesses, position, sample->event->skids);
	*value = (struct key_value){ access_type_name(*access),
				     .rank = (*access)->kind != ACCESS_TYPED };
	return NULL;
}

struct error *read_type(const struct key_query *query, struct key_value *value)
{
	const struct memory_access *access;

	return find_access(query, value, &access);
}

struct error *read_type_offset(const struct key_query *query, struct key_value *value)
{
	const struct memory_access *access;
	struct text *text = query->scratch;

	TRY(find_access(query, value, &access));
	if (access->kind != ACCESS_TYPED)
		return NULL;
	text_puts(text, value->text);
	text_puts(text, access->touched.offset ? " +0x" : " +");
	text_put_hex(text, access->touched.offset, 0);
	text_puts(text, " (");
	if (type_has_members(access->touched.type))
		type_put_fields(text, &access->touched);
	else
		text_puts(text, "no field");
	text_put_char(text, ')');
	return use_scratch(query, value);
}

struct error *read_type_line(const struct key_query *query, struct key_value *value)
{
	uint32_t line_size = recording_cache_line(session_info(query->session));
	const struct memory_access *access;

	TRY(find_access(query, value, &access));
	if (access->kind != ACCESS_TYPED)
		return NULL;
	text_puts(query->scratch, value->text);
	text_puts(query->scratch, ": cache-line ");
	text_put_unsigned(query->scratch, access->touched.offset / line_size, 0);
	/* An index that is not known may lead to any later line. */
	if (access->touched.stride &&
	    (type_is_open_ended(access->touched.type) ||
	     access->touched.offset / line_size < (access->touched.type->size - 1) / line_size))
		text_puts(query->scratch, " or later");
	return use_scratch(query, value);
}

static bool has_data_address(const struct resolved_sample *sample)
{
	return sample->record->event->attr.sample_type & PERF_SAMPLE_ADDR;
}

/* The maps are the host's, and JIT code at an address may have been replaced since the sample. */
static struct error *find_data(const struct resolved_sample *sample, uint64_t address,
			       struct found_place *found)
{
	*found = (struct found_place){ 0 };
	if (sample->mode == MODE_KERNEL || sample->mode == MODE_USER)
		TRY(place_of_address(sample->context, RUNTIME_ADDR(address), found));
	if (found->object && found->object->identity.kind == OBJECT_JIT)
		found->symbol = (struct symbol){ 0 };
	return NULL;
}

static struct error *put_data_symbol(const struct key_query *query, uint64_t address,
				     struct key_value *value)
{
	const struct resolve_options *options = &session_options(query->session)->resolve;
	const struct resolved_sample *sample = query->sample;
	struct text *text = query->scratch;
	struct found_place found;

	if (!has_data_address(sample))
		return NULL;
	TRY(find_data(sample, address, &found));
	text_puts(text, (int64_t)address < 0 ? "[k] " : "[.] ");
	if (!found.symbol.name) {
		text_puts(text, "0x");
		text_put_hex_digits(text, address, 16);
		/* Each process has its own memory at an address. */
		value->rank = (int64_t)address < 0 ? 1 : 2 + (int64_t)(uint32_t)sample->thread->pid;
		return use_scratch(query, value);
	}
	if (options->no_demangle)
		text_put_safe(text, found.symbol.name);
	else
		text_put_demangled(text, found.symbol.name, false);
	text_puts(text, found.symbol.is_plt ? "@plt+0x" : "+0x");
	text_put_hex(text, found.place.offset.value - found.symbol.offset.value, 0);
	return use_scratch(query, value);
}

static uint64_t data_line_of(struct session *session, const struct resolved_sample *sample)
{
	uint64_t address = sample->sample->addr.value;

	return address - address % recording_cache_line(session_info(session));
}

struct error *read_data_symbol(const struct key_query *query, struct key_value *value)
{
	return put_data_symbol(query, query->sample->sample->addr.value, value);
}

struct error *read_data_line(const struct key_query *query, struct key_value *value)
{
	return put_data_symbol(query, data_line_of(query->session, query->sample), value);
}

struct error *read_data_object(const struct key_query *query, struct key_value *value)
{
	struct found_place found;

	if (!has_data_address(query->sample))
		return NULL;
	TRY(find_data(query->sample, query->sample->sample->addr.value, &found));
	*value = (struct key_value){ found.object ? found.object->short_name : "[unknown]",
				     .rank = !found.object };
	return NULL;
}

struct error *memory_keys_ask(struct session *session, const struct resolved_sample *sample)
{
	struct found_place found;

	if (!has_data_address(sample))
		return NULL;
	TRY(find_data(sample, sample->sample->addr.value, &found));
	return find_data(sample, data_line_of(session, sample), &found);
}

static struct error *read_source(const struct key_query *query, data_source_printer *put,
				 struct key_value *value)
{
	if (!(query->sample->record->event->attr.sample_type & PERF_SAMPLE_DATA_SRC))
		return NULL;
	put(query->scratch, query->sample->sample->data_source);
	return use_scratch(query, value);
}

struct error *read_memory_level(const struct key_query *query, struct key_value *value)
{
	return read_source(query, data_source_put_level, value);
}

struct error *read_snoop(const struct key_query *query, struct key_value *value)
{
	return read_source(query, data_source_put_snoop, value);
}

struct error *read_tlb(const struct key_query *query, struct key_value *value)
{
	return read_source(query, data_source_put_tlb, value);
}

struct error *read_locked(const struct key_query *query, struct key_value *value)
{
	return read_source(query, data_source_put_lock, value);
}

struct error *read_blocked(const struct key_query *query, struct key_value *value)
{
	return read_source(query, data_source_put_block, value);
}

/* The largest sorts first. */
static struct error *use_number(const struct key_query *query, uint64_t number,
				struct key_value *value)
{
	text_put_unsigned(query->scratch, number, 0);
	value->rank = -(int64_t)(number & INT64_MAX);
	return use_scratch(query, value);
}

struct error *read_weight(const struct key_query *query, struct key_value *value)
{
	return use_number(query, query->sample->sample->weight, value);
}

struct error *read_instruction_latency(const struct key_query *query, struct key_value *value)
{
	return use_number(query, query->sample->sample->instruction_latency, value);
}

struct error *read_pipeline_cycles(const struct key_query *query, struct key_value *value)
{
	return use_number(query, query->sample->sample->pipeline_cycles, value);
}
