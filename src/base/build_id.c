#include "base/build_id.h"

#include <elf.h>

#include "base/cursor.h"
#include "base/scan.h"

struct build_id build_id_from_bytes(const void *bytes, size_t size)
{
	struct build_id id = { .size = (uint8_t)MIN(size, (size_t)BUILD_ID_MAX) };

	if (id.size)
		memcpy(id.bytes, bytes, id.size);
	return id;
}

bool build_id_from_hex(const char *hex, struct build_id *id)
{
	*id = (struct build_id){ 0 };
	for (; *hex && id->size < BUILD_ID_MAX; hex += 2) {
		int high = hex_digit(hex[0]), low = hex_digit(hex[1]);

		if (high < 0 || low < 0)
			return false;
		id->bytes[id->size++] = (uint8_t)(high << 4 | low);
	}
	return id->size && !*hex;
}

struct build_id build_id_in_text(struct slice text)
{
	struct build_id_hex hex = { 0 };
	struct build_id id;

	if (text.size && text.size < sizeof(hex.text))
		memcpy(hex.text, text.data, text.size);
	return build_id_from_hex(hex.text, &id) ? id : (struct build_id){ 0 };
}

static struct build_id find_in_notes(struct cursor notes)
{
	while (notes.left) {
		uint32_t name_size = cursor_u32(&notes);
		uint32_t size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		const char *name = cursor_take(&notes, align_up(name_size, 4));
		const void *content = cursor_take(&notes, size);

		if (!notes.overrun && type == NT_GNU_BUILD_ID &&
		    name_size == sizeof(ELF_NOTE_GNU) && memcmp(name, ELF_NOTE_GNU, name_size) == 0)
			return build_id_from_bytes(content, size);
		cursor_take(&notes, align_up(size, 4) - size);
	}
	return (struct build_id){ 0 };
}

struct build_id build_id_from_notes(struct bytes notes)
{
	struct build_id id = find_in_notes(cursor_over(notes.data, notes.size, false));

	return id.size ? id : find_in_notes(cursor_over(notes.data, notes.size, true));
}

struct build_id_hex build_id_hex(const struct build_id *id)
{
	struct build_id_hex hex = { 0 };

	for (size_t i = 0; i < id->size; i++) {
		hex.text[2 * i] = "0123456789abcdef"[id->bytes[i] >> 4];
		hex.text[2 * i + 1] = "0123456789abcdef"[id->bytes[i] & 0xf];
	}
	return hex;
}

bool build_id_matches(const struct build_id *a, const struct build_id *b)
{
	const struct build_id *shorter = a->size < b->size ? a : b, *longer = shorter == a ? b : a;
	size_t padded = align_up(shorter->size, 4);

	if (!shorter->size || memcmp(a->bytes, b->bytes, shorter->size) != 0)
		return false;
	if (a->size == b->size || shorter->size == BUILD_ID_RECORDED_MAX)
		return true;
	/* perf rounds the length up, and takes whatever follows the note for the rest of the id. */
	if (longer->size == padded)
		return true;
	return longer->size == BUILD_ID_RECORDED_MAX &&
	       memcmp(a->bytes + padded, b->bytes + padded, BUILD_ID_RECORDED_MAX - padded) == 0;
}
