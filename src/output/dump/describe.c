#include "output/dump/describe.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <sys/mman.h>

/* Every describe_*() function returns false if the record is malformed. */

static bool describe_mmap(struct text *text, const struct record *record)
{
	struct mmap_record mmap;

	if (!record_decode_mmap(record, &mmap))
		return false;
	text_printf(text, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, mmap.pid, mmap.tid,
		    mmap.mapping.start.value, mmap.mapping.size, mmap.mapping.offset.value);
	if (record->type == RECORD_MMAP) {
		text_printf(text, "]: %c ", mmap.protection & PROT_EXEC ? 'x' : 'r');
	} else {
		if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
			text_printf(text, " <%s>", build_id_hex(&mmap.build_id).text);
		else
			text_printf(text, " %02x:%02x %" PRIu64 " %" PRIu64, mmap.major, mmap.minor,
				    mmap.inode, mmap.inode_generation);
		text_printf(text, "]: %c%c%c%c ", mmap.protection & PROT_READ ? 'r' : '-',
			    mmap.protection & PROT_WRITE ? 'w' : '-',
			    mmap.protection & PROT_EXEC ? 'x' : '-',
			    mmap.flags & MAP_SHARED ? 's' : 'p');
	}
	text_put_safe(text, mmap.path);
	return true;
}

static bool describe_comm(struct text *text, const struct record *record)
{
	struct comm_record comm;

	if (!record_decode_comm(record, &comm))
		return false;
	text_puts(text, comm.is_exec ? " exec: " : ": ");
	text_put_safe(text, comm.name);
	text_printf(text, ":%d/%d", comm.pid, comm.tid);
	return true;
}

static bool describe_task(struct text *text, const struct record *record)
{
	struct task_record task;
	bool is_whole = record_decode_task(record, &task);

	text_printf(text, "(%d:%d):(%d:%d)", task.pid, task.tid, task.parent_pid, task.parent_tid);
	return is_whole;
}

static bool describe_lost(struct text *text, const struct record *record)
{
	struct lost_record lost;
	bool is_whole = record_decode_lost(record, &lost);

	text_printf(text, " lost %" PRIu64, lost.count);
	return is_whole;
}

static bool describe_switch(struct text *text, const struct record *record)
{
	struct switch_record change;
	bool is_whole = record_decode_switch(record, &change);

	text_printf(text, " %-11s",
		    !change.is_out	  ? "IN"
		    : change.is_preempted ? "OUT preempt"
					  : "OUT");
	if (record->type == RECORD_SWITCH_CPU_WIDE)
		text_printf(text, "  %s pid/tid: %5d/%-5d", change.is_out ? "next" : "prev",
			    change.other_pid, change.other_tid);
	return is_whole;
}

static bool describe_ksymbol(struct text *text, const struct record *record)
{
	struct ksymbol_record symbol;
	bool is_whole = record_decode_ksymbol(record, &symbol);

	text_printf(text, " addr %" PRIx64 " len %u type %u flags 0x%x name ", symbol.start.value,
		    symbol.size, symbol.kind, symbol.is_unregister);
	text_put_safe(text, symbol.name);
	return is_whole;
}

static void put_poked_bytes(struct text *text, const char *label, struct bytes code)
{
	text_printf(text, " %s len %zu:", label, code.size);
	for (size_t i = 0; i < code.size; i++)
		text_printf(text, " %02x", code.data[i]);
}

static bool describe_text_poke(struct text *text, const struct record *record)
{
	struct text_poke_record poke;

	if (!record_decode_text_poke(record, &poke))
		return false;
	text_printf(text, " %" PRIx64, poke.address.value);
	put_poked_bytes(text, "old", poke.old_bytes);
	put_poked_bytes(text, "new", poke.new_bytes);
	return true;
}

static bool describe_namespaces(struct text *text, const struct record *record)
{
	struct namespaces_record all;

	if (!record_decode_namespaces(record, &all))
		return false;
	text_printf(text, " %d/%d - nr_namespaces: %zu\n\t\t[", all.pid, all.tid, all.count);
	for (size_t i = 0; i < all.count; i++)
		text_printf(text, "%s%zu/%s: %" PRIu64 "/%#" PRIx64,
			    !i	    ? ""
			    : i % 4 ? ", "
				    : ", \n\t\t ",
			    i, namespace_kind_name(i), load_u64(all.links, 2 * i),
			    load_u64(all.links, 2 * i + 1));
	text_put_char(text, ']');
	return true;
}

/*
 * These record types have no decoder elsewhere, so a template gives their text and their layout.
 * %2, %4 and %8 read a number of that many bytes and print it in decimal, %x prints 8 bytes in hex,
 * and %s a string.
 */
static const char *const templates[] = {
	[RECORD_THROTTLE] = " time: %8 id: %8 stream_id: %8",
	[RECORD_UNTHROTTLE] = " time: %8 id: %8 stream_id: %8",
	[RECORD_READ] = " %4/%4",
	[RECORD_AUX] = " offset: %x size: %x flags: %x",
	[RECORD_ITRACE_START] = " pid: %4 tid: %4",
	[RECORD_BPF_EVENT] = " type %2, flags %2, id %4",
	[RECORD_CGROUP] = " cgroup: %8 %s",
	[RECORD_AUX_OUTPUT_HW_ID] = " hw_id: %x",
	[RECORD_CALLCHAIN_DEFERRED] = " cookie: %x nr: %8",
};

static bool describe_by_template(struct text *text, const struct record *record)
{
	const char *next = NAME_IN(templates, record->type, NULL);
	struct cursor body = record_body(record);

	for (; next && *next; next++) {
		if (*next != '%')
			text_put_char(text, *next);
		else if (*++next == 's')
			text_put_safe(text, cursor_string(&body));
		else if (*next == 'x')
			text_printf(text, "%#" PRIx64, cursor_u64(&body));
		else
			text_put_unsigned(text,
					  *next == '2'	 ? cursor_u16(&body)
					  : *next == '4' ? cursor_u32(&body)
							 : cursor_u64(&body),
					  0);
	}
	return !body.overrun;
}

static bool describe_body(struct text *text, const struct record *record)
{
	switch (record->type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
		return describe_mmap(text, record);
	case RECORD_COMM:
		return describe_comm(text, record);
	case RECORD_FORK:
	case RECORD_EXIT:
		return describe_task(text, record);
	case RECORD_LOST:
	case RECORD_LOST_SAMPLES:
		return describe_lost(text, record);
	case RECORD_SWITCH:
	case RECORD_SWITCH_CPU_WIDE:
		return describe_switch(text, record);
	case RECORD_NAMESPACES:
		return describe_namespaces(text, record);
	case RECORD_KSYMBOL:
		return describe_ksymbol(text, record);
	case RECORD_TEXT_POKE:
		return describe_text_poke(text, record);
	default:
		return describe_by_template(text, record);
	}
}

void record_describe(struct text *text, const struct record *record)
{
	text_puts(text, "PERF_RECORD_");
	text_puts(text, record_type_name(record->type));

	size_t before = text->size;

	if (!describe_body(text, record)) {
		text->size = before;
		text_puts(text, " (malformed)");
	}
}
