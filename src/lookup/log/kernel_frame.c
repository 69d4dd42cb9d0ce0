#include "lookup/log/kernel_frame.h"

#include "base/hash.h"

#define BUILD_ID_LENGTH 40

void kernel_frame_take_module(struct query *query, struct slice rest)
{
	slice_take_while(&rest, " \t");
	if (!slice_skip(&rest, "["))
		return;

	struct slice inside = slice_take_until(&rest, "[]"), name = slice_take_until(&inside, " ");

	if (!slice_skip(&rest, "]"))
		return;
	/* The core kernel's id stands in the brackets alone. */
	query->module = name.size == BUILD_ID_LENGTH ? (struct slice){ 0 } : name;
	query->build_id = name.size == BUILD_ID_LENGTH ? name : slice_trim(inside, " ", "");
	query->text = slice_between(query->text.data, rest.data);
}

static bool take_number(struct slice *rest, const char *before, uint64_t *value)
{
	if (!slice_skip(rest, before) || !(slice_skip(rest, "0x") || slice_skip(rest, "0X")))
		return false;

	struct slice digits = slice_take_while(rest, HEXADECIMALS);

	return scan_hex(&digits, value);
}

bool kernel_frame_find(struct slice text, struct query *query)
{
	while (text.size) {
		struct slice before = slice_take_until(&text, "+");
		const char *start = slice_end(before);

		while (start > before.data && !is_one_of(start[-1], " \t:(<>[]=\"',-?"))
			start--;
		*query = (struct query){ .name = slice_between(start, slice_end(before)) };
		if (take_number(&text, "+", &query->offset) &&
		    take_number(&text, "/", &query->size) && query->name.size) {
			query->text = slice_between(start, text.data);
			kernel_frame_take_module(query, text);
			return true;
		}
	}
	return false;
}

/* "RIP: 0010:", "pc : ", "PC is at ", "NIP [c0001234] ", "WARNING: CPU: 0 PID: 1 at a.c:36 " */
struct slice program_counter_label(struct slice text)
{
	static const char labels[] = "RIP EIP IP pc PC epc NIP ERA PSW interrupt WARNING";

	while ((text = slice_trim(text, " \t:;[]>=", "")).size) {
		struct slice word = slice_take_until(&text, " \t:;[]>=");
		struct slice after = slice_trim(text, " ", "");

		/* Strip what is left of dmesg's colours, as in ESC[33mRIP ESC[0m. */
		word = slice_trim(word, DECIMALS "m", "\033");
		/* A syslog line may begin with any word, as the name of its host. */
		if (after.size &&
		    (is_one_of(*after.data, ":[") || slice_starts_with(after, "is at")) &&
		    slice_is_among(word, labels))
			return word;
	}
	return (struct slice){ 0 };
}

/*
 * A call trace holds program counters too. It may repeat the one that the oops began with, and on
 * arm64 the code that an exception interrupted stands unmarked below the exception's entry.
 */
void call_trace_add(struct call_trace *trace, struct slice line, struct query *query)
{
	static const char entries[] = "el1h_64_sync el1h_64_irq el1h_64_fiq el1h_64_error "
				      "el1_sync el1_irq el1_error";
	uint64_t hash = hash_add(hash_bytes(query->name.data, query->name.size), query->offset);

	if (program_counter_label(slice_between(line.data, query->name.data)).size)
		trace->program_counter = hash;
	query->is_program_counter =
		hash == trace->program_counter || trace->follows_exception ||
		slice_find(slice_between(slice_end(query->text), slice_end(line)), "(P)");
	trace->follows_exception = slice_is_among(query->name, entries);
}
