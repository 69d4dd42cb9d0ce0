/* One annotated function on the screen. This file draws it, and code_browser.c drives it. */
#pragma once

#include "cli/tui/screen.h"
#include "cli/tui/scroller.h"
#include "profile/code/annotation.h"
#include "profile/table/call_tree.h"

enum {
	LISTING_FIRST_ROW = 2, /* under the heading and the titles */
	LISTING_OTHER_ROWS = LISTING_FIRST_ROW + 1,
};

/* A line of a listing shows an instruction, or the source line that the instruction begins. */
struct tui_listing_line {
	const struct annotated_instruction *code;
	bool is_source;
	const struct inlined_call *call; /* for a further line of source; else NULL */
};

struct tui_listing {
	struct tui_view view;
	struct annotation *annotation;
	VEC(const struct event *) events; /* each event has a column */
	VEC(struct tui_listing_line) lines;
	VEC(size_t) line_of; /* by instruction */
	struct tui_scroller scroller;

	enum graph_value value;
	bool shows_addresses, hides_arrows;
	const char *message; /* in place of the hints; or NULL */
	struct text scratch;
};

/* Shows an annotation. The listing owns the annotation from now on, even if this fails. */
MUST_CHECK struct error *listing_show(struct tui_listing *listing, struct annotation *annotation);
void listing_draw(struct tui_view *view);
void listing_free(struct tui_listing *listing);

/* Returns an instruction's share of its function, in the event where that share is highest. */
double listing_heat(const struct tui_listing *listing, size_t instruction);

static inline size_t listing_instruction_at(const struct tui_listing *listing, size_t line)
{
	return (size_t)(listing->lines.items[line].code - listing->annotation->instructions.items);
}
