/*
 * Learns which code each function of a page has, or why it has none, while its recording is open.
 * A box stands for a name, and a listing for code: one box may have several, and recordings share a
 * listing only where they ran the same bytes.
 */
#pragma once

#include "profile/merged.h"

struct page_code {
	uint64_t key;
	uint64_t hint;	     /* see page_code_hint(); the key covers the bytes too */
	bool is_shared;	     /* by several recordings */
	size_t recording;    /* the last that has it */
	const char *title;   /* its name with any parameters, or its object and offset */
	const char *symbol;  /* what `annotate` finds it by in that recording */
	const char *problem; /* why it cannot be listed, or NULL */
};

/* Is the same for a function in every load of its build, and differs for any other. */
uint64_t page_code_hint(const struct function *function);

/* What the samples of a row were running. */
struct row_code {
	const struct page_code *code;
	uint64_t code_time; /* see code_times.h */
};

/* Set `merged`, and zero the rest. It owns its strings. */
struct page_codes {
	const struct merged_profile *merged;
	VEC(struct row_code) by_row;		   /* of the merged profile */
	VEC(const struct page_code *) by_function; /* by id there; NULL for an inlined one */
	struct table by_key, strings;
	struct arena arena;
};

/* Adds the recording that has just been added to the merged profile. */
MUST_CHECK struct error *page_codes_add(struct page_codes *codes, size_t recording,
					const struct profile *profile);
void page_codes_free(struct page_codes *codes);

/* Finds the functions of a recording that have certain code. Zero it, and set `profile`. */
struct code_finder {
	const struct profile *profile;
	struct table by_hint;
};

/* ERROR_NOT_FOUND says that the code has changed, as that of a running kernel may. */
MUST_CHECK struct error *code_finder_find(struct code_finder *finder, const struct page_code *code,
					  const struct function **function);
void code_finder_free(struct code_finder *finder);
