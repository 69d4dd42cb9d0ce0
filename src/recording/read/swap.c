#include "recording/read/swap.h"

#include "recording/sample.h"

#define WORD sizeof(uint64_t)

/* The widths of the leading members of two words of bit fields. The others are one bit wide. */
static const uint8_t attr_widths[64] = { 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 2 };
static const uint8_t branch_widths[64] = { 1, 1, 1, 1, 16, 4, 2, 4, 3 };

/*
 * The sizes of a record's leading fields. A dot is a word that stays as it is, and a star stands
 * for words up to the trailer.
 */
static const char *const body_layouts[] = {
	[RECORD_MMAP] = "44888",
	[RECORD_LOST] = "88",
	[RECORD_COMM] = "44",
	[RECORD_EXIT] = "44448",
	[RECORD_THROTTLE] = "888",
	[RECORD_UNTHROTTLE] = "888",
	[RECORD_FORK] = "44448",
	[RECORD_READ] = "44*",
	[RECORD_MMAP2] = "44888448844",
	[RECORD_AUX] = "888",
	[RECORD_ITRACE_START] = "44",
	[RECORD_LOST_SAMPLES] = "8",
	[RECORD_SWITCH_CPU_WIDE] = "44",
	[RECORD_NAMESPACES] = "44*",
	[RECORD_KSYMBOL] = "8422",
	[RECORD_BPF_EVENT] = "224",
	[RECORD_CGROUP] = "8",
	[RECORD_TEXT_POKE] = "822",
	[RECORD_AUX_OUTPUT_HW_ID] = "8",
	[RECORD_CALLCHAIN_DEFERRED] = "*",
};
static const char mmap2_with_build_id_layout[] = "44888...44";
static const char attr_layout[] = "4488888448888448422448888";

/* Every cursor in this file is over writable memory, so casting const away is safe. */
static void swap_field(struct cursor *cursor, size_t size)
{
	uint8_t *field = (uint8_t *)cursor_take(cursor, size);

	for (size_t i = 0; field && i < size / 2; i++) {
		uint8_t byte = field[i];

		field[i] = field[size - 1 - i];
		field[size - 1 - i] = byte;
	}
}

static void swap_words(struct cursor *cursor, uint64_t count)
{
	for (; count && cursor->left; count--)
		swap_field(cursor, WORD);
}

static uint64_t swap_and_read_word(struct cursor *cursor)
{
	struct cursor before = *cursor;

	swap_field(cursor, WORD);
	return cursor_u64(&before);
}

static void swap_fields(struct cursor *cursor, const char *layout)
{
	for (; *layout; layout++) {
		if (*layout == '.')
			cursor_take(cursor, WORD);
		else if (*layout == '*')
			swap_words(cursor, UINT64_MAX);
		else
			swap_field(cursor, (size_t)(*layout - '0'));
	}
}

/* Big-endian compilers fill a word of bit fields from the top, and others from the bottom. */
static void mirror_bit_fields(void *place, const uint8_t *widths)
{
	uint64_t word = load_u64(place, 0), mirrored = 0;

	for (unsigned low = 0, width; low < 64; low += width, widths++) {
		width = *widths ? *widths : 1;

		unsigned high = 64 - low - width;
		uint64_t mask = (1ULL << width) - 1;

		if (HOST_IS_BIG_ENDIAN)
			mirrored |= (word >> low & mask) << high;
		else
			mirrored |= (word >> high & mask) << low;
	}
	memcpy(place, &mirrored, sizeof(mirrored));
}

void swap_attr(struct perf_event_attr *attr)
{
	struct cursor cursor = cursor_over(attr, sizeof(*attr), false);

	swap_fields(&cursor, attr_layout);
	mirror_bit_fields((uint8_t *)attr + ATTR_FLAGS_OFFSET, attr_widths);
}

static void swap_word_if(struct cursor *cursor, uint64_t is_present, const char *layout)
{
	if (is_present)
		swap_fields(cursor, layout);
}

static void swap_a_word_for_each(struct cursor *cursor, uint64_t bits)
{
	swap_words(cursor, (uint64_t)__builtin_popcountll(bits));
}

static void swap_counters(struct cursor *body, uint64_t format)
{
	uint64_t count = format & PERF_FORMAT_GROUP ? swap_and_read_word(body) : 1;

	swap_a_word_for_each(
		body, format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	for (; count && body->left; count--) {
		swap_words(body, 1);
		swap_a_word_for_each(body, format & (PERF_FORMAT_ID | READ_FORMAT_LOST));
	}
}

static void swap_raw(struct cursor *body)
{
	struct cursor size = *body;

	swap_field(body, sizeof(uint32_t));
	cursor_take(body, cursor_u32(&size));
}

static void swap_branches(struct cursor *body, const struct event *event)
{
	uint64_t count = swap_and_read_word(body);

	swap_a_word_for_each(body, event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	for (uint64_t i = 0; i < count && body->left >= BRANCH_WORDS * WORD; i++) {
		swap_words(body, BRANCH_WORDS);
		mirror_bit_fields((uint8_t *)body->next - WORD, branch_widths);
	}
	swap_words(body,
		   sample_branch_counters(event, count, cursor_over(body->next, body->left, true)));
}

static void swap_registers(struct cursor *body, uint64_t mask)
{
	if (swap_and_read_word(body) != PERF_SAMPLE_REGS_ABI_NONE)
		swap_a_word_for_each(body, mask);
}

static void swap_stack(struct cursor *body)
{
	uint64_t size = swap_and_read_word(body);

	cursor_take(body, size);
	swap_words(body, size ? 1 : 0);
}

static void swap_sample(struct cursor *body, const struct event *event)
{
	const struct perf_event_attr *attr = &event->attr;
	uint64_t has = attr->sample_type;

	swap_a_word_for_each(body, has & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP));
	swap_word_if(body, has & PERF_SAMPLE_TID, "44");
	swap_a_word_for_each(body, has & (PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
					  PERF_SAMPLE_STREAM_ID));
	swap_word_if(body, has & PERF_SAMPLE_CPU, "44");
	swap_word_if(body, has & PERF_SAMPLE_PERIOD, "8");
	if (has & PERF_SAMPLE_READ)
		swap_counters(body, attr->read_format);
	if (has & PERF_SAMPLE_CALLCHAIN)
		swap_words(body, swap_and_read_word(body));
	if (has & PERF_SAMPLE_RAW)
		swap_raw(body);
	if (has & PERF_SAMPLE_BRANCH_STACK)
		swap_branches(body, event);
	if (has & PERF_SAMPLE_REGS_USER)
		swap_registers(body, attr->sample_regs_user);
	if (has & PERF_SAMPLE_STACK_USER)
		swap_stack(body);
	swap_word_if(body, has & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT), "8");
	swap_a_word_for_each(body, has & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION));
	if (has & PERF_SAMPLE_REGS_INTR)
		swap_registers(body, attr->sample_regs_intr);
	swap_a_word_for_each(body, has & (PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_CGROUP |
					  PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE |
					  PERF_SAMPLE_AUX));
}

static void swap_side_band(struct cursor *body, const struct record *record)
{
	const struct event *event = record->event;
	size_t trailer_size = event ? event->in_trailer.size - RECORD_HEADER_SIZE : 0;
	struct cursor fields = cursor_split(body, body->left - MIN(trailer_size, body->left));
	uint64_t has = trailer_size ? event->attr.sample_type : 0;

	if (record->type == RECORD_MMAP2 && record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)
		swap_fields(&fields, mmap2_with_build_id_layout);
	else if (record->type < ARRAY_SIZE(body_layouts) && body_layouts[record->type])
		swap_fields(&fields, body_layouts[record->type]);

	swap_word_if(body, has & PERF_SAMPLE_TID, "44");
	swap_a_word_for_each(body,
			     has & (PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
	swap_word_if(body, has & PERF_SAMPLE_CPU, "44");
	swap_word_if(body, has & PERF_SAMPLE_IDENTIFIER, "8");
}

static void swap_id(const struct recording_info *info, const struct record *record)
{
	struct cursor id = cursor_over(record_id_field(info, record), WORD, false);

	if (id.next)
		swap_words(&id, 1);
}

void swap_record_body(const struct recording_info *info, uint8_t *data)
{
	struct record record = record_at(data);
	struct cursor body = record_body(&record);

	if (record_is_from_tool(&record))
		return;

	/* The layout depends on the event, so the id is swapped for a moment to find that. */
	swap_id(info, &record);
	bool is_known = record_identify(info, data, &record);
	swap_id(info, &record);

	if (record.type != RECORD_SAMPLE)
		swap_side_band(&body, &record);
	else if (is_known)
		swap_sample(&body, record.event);
	else
		swap_id(info, &record);
}
