/* `trace -s`: each thread's system calls, with their errors. */
#include <inttypes.h>

#include "output/latency/latency.h"

struct syscall_printer {
	const struct syscall_summary_style *style;
	const struct histogram *histogram;
	struct hierarchy hierarchy;
	unsigned call_depth; /* of the tiers of calls; threads are above them, and errors below */
	uint64_t all_calls;
	struct text text;
};

static void syscall_printer_free(struct syscall_printer *printer)
{
	hierarchy_free(&printer->hierarchy);
	text_free(&printer->text);
}

static const struct key_value *value_of(const struct syscall_printer *printer,
					const struct hierarchy_tier *tier)
{
	return entry_value(tier->entry, histogram_slot(printer->histogram,
						       printer->hierarchy.keys.items[tier->depth]));
}

static uint64_t calls_of(const struct hierarchy_tier *tier)
{
	return tier->entry->counts->self.samples;
}

static void put_titles(struct syscall_printer *printer)
{
	static const char *const lines[][2] = {
		{ "syscall            calls  errors  total       min       avg       max       stddev",
		  "    median       p99" },
		{ "                                  (msec)    (msec)    (msec)    (msec)        (%)",
		  "     (msec)    (msec)" },
		{ "--------------- --------  ------ -------- --------- --------- ---------     ------",
		  " --------- ---------" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		text_printf(&printer->text, "   %s%s\n", lines[i][0],
			    printer->style->extras.percentiles ? lines[i][1] : "");
}

/* A call is two events: its entry and its exit. */
static void put_thread(struct syscall_printer *printer, const struct hierarchy_tier *tier)
{
	const struct thread_name *thread = tier->entry->first.row->context->thread;

	text_printf(&printer->text, "%s %s (%d), %" PRIu64 " events, %.1f%%\n\n",
		    tier == printer->hierarchy.tiers.items ? "" : "\n\n", thread->life->comm,
		    thread->tid, 2 * calls_of(tier),
		    percent_of(calls_of(tier), printer->all_calls));
	put_titles(printer);
}

static void put_call(struct syscall_printer *printer, const struct hierarchy_tier *call)
{
	const struct hierarchy_tier *end = call + 1;
	const struct distribution *lengths = call->entry->counts->periods;
	uint64_t total = call->entry->counts->self.period, errors = 0;
	struct text *out = &printer->text;

	for (; end <= vec_last(&printer->hierarchy.tiers) && end->depth > call->depth; end++)
		errors += value_of(printer, end)->rank ? calls_of(end) : 0;
	text_printf(out, "   %-15s %8" PRIu64 " %6" PRIu64 " %9.3f %9.3f %9.3f %9.3f %9.2f%%",
		    value_of(printer, call)->text, lengths->count, errors, in_ms(total),
		    in_ms(lengths->min), in_ms(total) / (double)lengths->count, in_ms(lengths->max),
		    distribution_relative_error(lengths, total));
	if (printer->style->extras.percentiles)
		text_printf(out, " %9.3f %9.3f", in_ms(distribution_percentile(lengths, 50)),
			    in_ms(distribution_percentile(lengths, 99)));
	text_put_char(out, '\n');
	for (const struct hierarchy_tier *error = call + 1; error < end; error++)
		if (printer->style->names_errors && value_of(printer, error)->rank)
			text_printf(out, "\t\t\t\t%s: %" PRIu64 "\n",
				    value_of(printer, error)->text, calls_of(error));
	if (printer->style->extras.histogram)
		put_length_histogram(out, lengths, true);
}

struct error *syscall_summary_print(const struct histogram *histogram,
				    const struct syscall_summary_style *style, struct sink *sink)
{
	AUTO(syscall_printer_free) struct syscall_printer printer = { style, histogram };
	struct text *out = &printer.text;

	vec_for_each(table, &histogram->tables) {
		if (table->entries.count && !printer.all_calls) {
			TRY(hierarchy_build(histogram, table, &printer.hierarchy));
			printer.all_calls = table_total(table).samples;
			printer.call_depth = (unsigned)printer.hierarchy.keys.count - 2;
		}
	}
	text_puts(out, "\n Summary of events:\n\n");
	if (printer.all_calls && !printer.call_depth) {
		text_printf(out, " total, %" PRIu64 " events\n\n", 2 * printer.all_calls);
		put_titles(&printer);
	}
	vec_for_each(tier, &printer.hierarchy.tiers) {
		if (tier->depth < printer.call_depth)
			put_thread(&printer, tier);
		else if (tier->depth == printer.call_depth)
			put_call(&printer, tier);
		TRY(text_flush_if_full(out, sink));
	}
	text_puts(out, "\n\n");
	return text_flush(out, sink);
}
