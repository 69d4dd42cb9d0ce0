#include "output/dump/dump.h"

#include <inttypes.h>

#include "output/dump/describe.h"
#include "output/dump/stats.h"
#include "recording/sample.h"

static void put_index(struct text *text, size_t index)
{
	text_puts(text, "..... ");
	text_put_unsigned(text, index, 2);
	text_puts(text, ": ");
}

static void dump_chain(struct text *text, const void *chain, size_t length)
{
	text_printf(text, "... FP chain: nr:%zu\n", length);
	for (size_t i = 0; i < length; i++) {
		put_index(text, i);
		text_put_hex_digits(text, load_u64(chain, i), 16);
		text_put_char(text, '\n');
	}
}

static void dump_branches(struct text *text, const struct sample *sample)
{
	text_printf(text, "... branch stack: nr:%zu\n", sample->branch_count);
	for (size_t i = 0; i < sample->branch_count; i++) {
		struct sample_branch branch = sample_branch(sample, i);

		put_index(text, i);
		text_printf(text, "%016" PRIx64 " -> %016" PRIx64 " %u cycles %c%c%c%c\n",
			    branch.from.value, branch.to.value, branch.cycles,
			    branch.mispredicted ? 'M' : '-', branch.predicted ? 'P' : '-',
			    branch.aborted ? 'A' : '-', branch.in_transaction ? 'T' : '-');
	}
}

static void dump_registers(struct text *text, const char *kind,
			   const struct sample_registers *registers)
{
	uint64_t value;

	if (!registers->values)
		return;
	text_printf(text, "... %s regs: mask %#" PRIx64 " ABI %d-bit\n", kind, registers->mask,
		    registers->abi == PERF_SAMPLE_REGS_ABI_32 ? 32 : 64);
	for (unsigned number = 0; number < 64; number++) {
		if (sample_register(registers, number, &value)) {
			put_index(text, number);
			text_put_hex_digits(text, value, 16);
			text_put_char(text, '\n');
		}
	}
}

static void dump_counters(struct text *text, const struct event *event, const struct sample *sample)
{
	text_printf(text, "... sample_read: nr:%zu\n", sample->counter_count);
	for (size_t i = 0; i < sample->counter_count; i++) {
		struct sample_counter counter = sample_counter(event, sample, i);

		put_index(text, i);
		text_printf(text, "id %" PRIu64 ", value %" PRIu64 "\n", counter.id, counter.value);
	}
}

static void dump_raw(struct text *text, struct bytes raw)
{
	text_printf(text, "... raw: size %zu", raw.size);
	for (size_t i = 0; i < raw.size; i++) {
		text_puts(text, i % 16 ? " " : "\n..... ");
		text_put_hex_digits(text, raw.data[i], 2);
	}
	text_put_char(text, '\n');
}

static void dump_numbers(struct text *text, uint64_t has, const struct sample *sample)
{
	const struct {
		uint64_t field;
		const char *name;
		uint64_t value;
		bool in_hex;
	} numbers[] = {
		{ PERF_SAMPLE_STREAM_ID, "stream_id", sample->stream_id },
		{ PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, "weight", sample->weight },
		{ PERF_SAMPLE_WEIGHT_STRUCT, "instruction latency", sample->instruction_latency },
		{ PERF_SAMPLE_WEIGHT_STRUCT, "pipeline cycles", sample->pipeline_cycles },
		{ PERF_SAMPLE_DATA_SRC, "data_src", sample->data_source, true },
		{ PERF_SAMPLE_TRANSACTION, "transaction", sample->transaction, true },
		{ PERF_SAMPLE_PHYS_ADDR, "phys_addr", sample->physical_address, true },
		{ PERF_SAMPLE_CGROUP, "cgroup", sample->cgroup },
		{ PERF_SAMPLE_DATA_PAGE_SIZE, "data page size", sample->data_page_size },
		{ PERF_SAMPLE_CODE_PAGE_SIZE, "code page size", sample->code_page_size },
		{ PERF_SAMPLE_AUX, "aux size", sample->aux.size },
	};

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		if (has & numbers[i].field)
			text_printf(text,
				    numbers[i].in_hex ? "... %s: %#" PRIx64 "\n"
						      : "... %s: %" PRIu64 "\n",
				    numbers[i].name, numbers[i].value);
}

static void dump_sample(struct text *text, const struct record *record)
{
	uint64_t has = record->event->attr.sample_type;
	struct sample sample;

	if (!sample_decode(record, &sample)) {
		text_puts(text, "PERF_RECORD_SAMPLE (malformed)\n");
		return;
	}
	text_printf(text,
		    "PERF_RECORD_SAMPLE(IP, 0x%x): %d/%d: %#" PRIx64 " period: %" PRIu64
		    " addr: %#" PRIx64 "\n... event: %s\n",
		    record->misc, sample.pid, sample.tid, sample.ip.value, sample.period,
		    sample.addr.value, record->event->name);
	if (has & PERF_SAMPLE_READ)
		dump_counters(text, record->event, &sample);
	if (has & PERF_SAMPLE_CALLCHAIN)
		dump_chain(text, sample.chain, sample_stored_chain_length(&sample));
	if (sample.deferred_cookie)
		text_printf(text, "... deferred cookie: %#" PRIx64 "\n", sample.deferred_cookie);
	if (has & PERF_SAMPLE_RAW)
		dump_raw(text, sample.raw);
	if (has & PERF_SAMPLE_BRANCH_STACK)
		dump_branches(text, &sample);
	dump_registers(text, "user", &sample.user_registers);
	if (has & PERF_SAMPLE_STACK_USER)
		text_printf(text, "... ustack: size %zu of %zu\n", sample.user_stack.size,
			    sample.user_stack_capacity);
	dump_registers(text, "intr", &sample.interrupt_registers);
	dump_numbers(text, has, &sample);
}

static void dump_record(struct text *text, const struct record *record)
{
	struct sample_id ids = record_sample_id(record);
	struct deferred_record deferred;

	if (ids.cpu != NO_CPU)
		text_printf(text, "%u ", ids.cpu);
	if (record->event && record->event->attr.sample_type & PERF_SAMPLE_TIME)
		text_printf(text, "%" PRIu64 " ", record->time);
	text_printf(text, "%#" PRIx64 " [%#x]: ", record->offset, record->size);
	if (record->event && record->type == RECORD_SAMPLE) {
		dump_sample(text, record);
		return;
	}
	record_describe(text, record);
	if (streq(record_type_name(record->type), "UNKNOWN"))
		text_printf(text, " type %u", record->type);
	text_put_char(text, '\n');
	if (record->type == RECORD_CALLCHAIN_DEFERRED && record_decode_deferred(record, &deferred))
		dump_chain(text, deferred.chain, deferred.length);
}

struct error *dump_records(struct reader *reader, struct sink *sink)
{
	return stats_print(reader, dump_record, sink);
}
