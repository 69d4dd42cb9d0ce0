/*
 * Typed access to the fields of tracepoint samples.
 *
 * A recording's tracing data holds a copy of each tracepoint's `format` file, which says where its
 * fields lie in a sample's raw payload. Formats and payloads are both untrusted: a format that does
 * not parse is left out, and every read is checked against the payload's size.
 *
 * Parsed formats are immutable, so any number of threads may read them. Find a field once, and then
 * read it from each sample. recording/tracepoint_printer.h prints a whole payload as text.
 */
#pragma once

#include "recording/info.h"
#include "recording/tracing_data.h"

enum tracepoint_field_kind {
	TRACEPOINT_INTEGER, /* also a pointer or an enum */
	TRACEPOINT_STRING,  /* an array of plain char */
	TRACEPOINT_ARRAY,   /* of integers; anything of an unknown type is an array of bytes */
};

enum tracepoint_placement {
	TRACEPOINT_INLINE,   /* the value is at `offset`; an array of size 0 runs to the end */
	TRACEPOINT_DATA_LOC, /* the word at `offset` gives the value's offset and length */
	TRACEPOINT_REL_LOC,  /* as __data_loc, but the offset counts from the end of that word */
};

struct tracepoint_field {
	const char *name;	 /* letters, digits and underscores */
	const char *declaration; /* its C tokens, each followed by a space: "char comm [ 16 ] " */
	enum tracepoint_field_kind kind;
	enum tracepoint_placement placement;
	uint16_t offset, size;
	uint8_t element_size; /* 1, 2, 4 or 8; an integer is its own only element */
	uint8_t word_size;    /* 4 or 8 if it is an integer that one load reads; otherwise 0 */
	bool is_signed, is_pointer;
	bool is_common;	 /* one of the fields that begin every tracepoint's payload */
	bool is_swapped; /* the payload has the other byte order */
};

struct tracepoint_format {
	uint16_t id;			       /* the `config` of its events */
	const struct tracepoint_field *fields; /* as declared, so the common ones come first */
	size_t field_count;
	struct slice print_format; /* what follows "print fmt:", unchecked; empty if nothing does */
};

/* The formats of one recording. A zeroed struct is empty. */
struct tracepoint_formats {
	struct tracing_data tracing;
	VEC(const struct tracepoint_format *) list; /* in the recording's order */
	struct table by_id;
	struct arena arena;
};

/*
 * `info` must outlive `formats`, which the caller frees even after a failure. A pipe sends its
 * tracing data before its first sample, so the data is there as soon as the recording is open.
 */
MUST_CHECK struct error *tracepoint_formats_parse(const struct recording_info *info,
						  struct tracepoint_formats *formats);
void tracepoint_formats_free(struct tracepoint_formats *formats);

/* Returns NULL if the event is no tracepoint, or if its format is missing or damaged. */
const struct tracepoint_format *tracepoint_format_of(const struct tracepoint_formats *formats,
						     const struct event *event);
/* Returns NULL if the format has no field of that name. */
const struct tracepoint_field *tracepoint_find_field(const struct tracepoint_format *format,
						     struct slice name);
/* Returns NULL if `event` is NULL, or if its samples do not hold a field of that name. */
const struct tracepoint_field *tracepoint_field_of(const struct tracepoint_formats *formats,
						   const struct event *event, const char *name);
/* Returns the error for a field that no event has, which lists those that there are. */
ERROR_CONSTRUCTOR struct error *tracepoint_missing_field(const struct recording_info *info,
							 const struct tracepoint_formats *formats,
							 const char *flag, struct slice name);

/*
 * Each tracepoint_read_*() takes a sample's `raw` payload, and returns false if the value does not
 * lie within it. Bytes and strings point into the payload. A signed integer is sign-extended, so
 * cast it to int64_t.
 */
bool tracepoint_read_bytes(const struct tracepoint_field *field, struct bytes payload,
			   struct bytes *value);
/* The string ends at its first NUL or with the field, and may hold any bytes. */
bool tracepoint_read_string(const struct tracepoint_field *field, struct bytes payload,
			    struct slice *value);
/* Reads one integer of an array. Returns false if it is past the array's end or the payload's. */
bool tracepoint_read_element(const struct tracepoint_field *field, struct bytes payload,
			     size_t index, uint64_t *value);

static inline bool tracepoint_read_integer(const struct tracepoint_field *field,
					   struct bytes payload, uint64_t *value)
{
	/* Trackers read these for every sample. */
	if (unlikely(!field->word_size || !payload.data ||
		     (size_t)field->offset + field->word_size > payload.size))
		return tracepoint_read_element(field, payload, 0, value);

	const uint8_t *data = payload.data + field->offset;

	*value = field->word_size == sizeof(uint64_t) ? load_u64(data, 0)
		 : field->is_signed		      ? sign_extend(load_u32(data, 0), 32)
						      : load_u32(data, 0);
	return true;
}

/* Returns "[interrupt]" or "[softirq]" if the tracepoint was hit in one, and otherwise NULL. */
const char *tracepoint_interrupt(struct bytes payload);
