#include "cli/tui/code_browser.h"

#include "cli/tui/dialog.h"
#include "cli/tui/listing.h"

static const char *const help[] = {
	"Up Down    Move; so do PgUp, PgDn, Home and End",
	"< >        Scroll sideways",
	"Enter      Follow a jump or a call; return from a ret",
	"Left Esc q Go back",
	"H          Go to the hottest instruction",
	"Tab        Go to the next hottest; Shift-Tab goes back",
	"s          Show or hide the source",
	"i          Show or hide the calls that each line was inlined by",
	"T          Show or hide the type and field of each access",
	"o          Show offsets or addresses",
	"j          Show or hide the jump arrow",
	"t          Show percentages, periods or samples",
	"/ n N      Search, find the next, find the one before",
	"f          Freeze a live view, or let it go on",
};

/* Where to come back to after a call. */
struct return_point {
	const struct function *function;
	size_t instruction;
};

struct code_browser {
	struct tui_screen *screen;
	const struct code_scope *scope;
	struct profile admitted; /* borrows all but its list of rows */
	struct annotator *annotator;
	struct tui_listing listing;
	VEC(struct return_point) callers;
	struct text search;
	bool is_done;
};

static void code_browser_free(struct code_browser *browser)
{
	listing_free(&browser->listing);
	annotator_destroyp(&browser->annotator);
	vec_free(&browser->admitted.rows);
	vec_free(&browser->callers);
	text_free(&browser->search);
}

bool error_is_about_code(const struct error *error)
{
	return error && error->code != ERROR_NO_MEMORY && error->code != ERROR_SYSTEM;
}

static struct error *make_annotator(struct code_browser *browser)
{
	const struct profile *profile = *browser->scope->profile;

	/* An annotation borrows from its annotator. */
	annotation_freep(&browser->listing.annotation);
	browser->listing.annotation = NULL;
	annotator_destroyp(&browser->annotator);
	browser->annotator = NULL;
	browser->admitted.session = profile->session;
	browser->admitted.totals = profile->totals;
	browser->admitted.builds = profile->builds;
	browser->admitted.rows.count = 0;
	vec_for_each(row, &profile->rows) {
		if (histogram_admits(browser->scope->rows, row))
			TRY(vec_push(&browser->admitted.rows, *row));
	}
	return annotator_create(&browser->admitted, browser->scope->options, &browser->annotator);
}

static size_t selected_instruction(const struct tui_listing *listing)
{
	return listing_instruction_at(listing, listing->scroller.cursor);
}

static void go_to(struct tui_listing *listing, size_t instruction)
{
	if (instruction < listing->line_of.count)
		scroller_jump(&listing->scroller, listing->line_of.items[instruction]);
}

/* Hotter first, and of equals the earlier. */
static bool ranks_before(const struct tui_listing *listing, size_t a, size_t b)
{
	double a_heat = listing_heat(listing, a), b_heat = listing_heat(listing, b);

	return a_heat > b_heat || (a_heat == b_heat && a < b);
}

/* The sampled instruction that ranks next to `from`, or at that end if `from` is SIZE_MAX. */
static size_t next_hot(const struct tui_listing *listing, size_t from, bool colder)
{
	size_t best = SIZE_MAX;

	for (size_t i = 0; i < listing->line_of.count; i++) {
		if (listing_heat(listing, i) > 0 && i != from &&
		    (from == SIZE_MAX || ranks_before(listing, from, i) == colder) &&
		    (best == SIZE_MAX || ranks_before(listing, i, best) == colder))
			best = i;
	}
	return best == SIZE_MAX && from != SIZE_MAX ? next_hot(listing, SIZE_MAX, colder) : best;
}

static void go_to_hot(struct tui_listing *listing, size_t from, bool colder)
{
	size_t instruction = next_hot(listing, from, colder);

	if (instruction == SIZE_MAX)
		listing->message = "This function has no samples of its own.";
	else
		go_to(listing, instruction);
}

static struct error *load(struct code_browser *browser, const struct function *function)
{
	AUTO(annotation_freep) struct annotation *annotation = NULL;

	TRY(annotate(browser->annotator, function, &annotation));
	if (!annotation->instructions.count)
		return error_new(ERROR_NOT_FOUND, "%s has no code", function->name);
	return listing_show(&browser->listing, TAKE(annotation));
}

static struct error *enter(struct code_browser *browser, const struct function *function)
{
	TRY(load(browser, function));
	browser->listing.scroller.cursor = browser->listing.scroller.top = 0;
	go_to_hot(&browser->listing, SIZE_MAX, true);
	return NULL;
}

/* After a change of profile or options. The selected instruction stays where it is. */
static struct error *reload(struct code_browser *browser)
{
	struct tui_listing *listing = &browser->listing;
	const struct function *function = listing->annotation->function;
	struct tui_scroller before = listing->scroller;
	size_t instruction = selected_instruction(listing);

	TRY(make_annotator(browser));
	TRY(load(browser, function));
	if (listing->lines.count != before.count) {
		go_to(listing, instruction);
		listing->scroller.top = listing->scroller.cursor -
					MIN(listing->scroller.cursor, before.cursor - before.top);
	}
	return NULL;
}

static struct error *go_back(struct code_browser *browser)
{
	if (!browser->callers.count) {
		browser->is_done = true;
		return NULL;
	}

	struct return_point caller = browser->callers.items[--browser->callers.count];

	TRY(load(browser, caller.function));
	go_to(&browser->listing, caller.instruction);
	return NULL;
}

static struct error *call(struct code_browser *browser, const struct function *callee)
{
	struct tui_listing *listing = &browser->listing;
	struct return_point here = { listing->annotation->function, selected_instruction(listing) };
	AUTO(error_freep) struct error *error = enter(browser, callee);

	if (error_is_about_code(error))
		return dialog_tell(browser->screen, &listing->view, "Cannot annotate",
				   error->message);
	return error ? TAKE(error) : vec_push(&browser->callers, here);
}

static struct error *follow(struct code_browser *browser)
{
	struct tui_listing *listing = &browser->listing;
	const struct annotated_instruction *code =
		listing->lines.items[listing->scroller.cursor].code;

	if (code->target_index != SIZE_MAX)
		go_to(listing, code->target_index);
	else if (code->target_function)
		return call(browser, code->target_function);
	else if (code->instruction.flow == FLOW_RETURN)
		return go_back(browser);
	else
		listing->message = "Only a direct jump, a direct call or a return can be followed.";
	return NULL;
}

static void find(struct code_browser *browser, bool forwards)
{
	struct tui_listing *listing = &browser->listing;
	const char *wanted = text_string(&browser->search);
	size_t count = listing->lines.count;

	for (size_t step = 1; step <= count; step++) {
		size_t index =
			(listing->scroller.cursor + (forwards ? step : count - step)) % count;
		const struct tui_listing_line *line = &listing->lines.items[index];
		const char *text = line->call	     ? line->call->source
				   : line->is_source ? line->code->source
						     : line->code->text;
		const char *type = line->is_source ? NULL : line->code->access_text;

		if ((text && strstr(text, wanted)) || (type && strstr(type, wanted))) {
			scroller_jump(&listing->scroller, index);
			return;
		}
	}
	listing->message = "Not found.";
}

static struct error *search(struct code_browser *browser)
{
	bool was_answered;

	TRY(dialog_ask(browser->screen, &browser->listing.view, "Search for: ", &browser->search,
		       &was_answered));
	if (was_answered)
		find(browser, true);
	return NULL;
}

static struct error *handle(struct code_browser *browser, int key)
{
	struct tui_listing *listing = &browser->listing;
	struct tui_screen *screen = browser->screen;
	struct annotation_options *options = browser->scope->options;

	switch (key) {
	case KEY_NEWS:
		TRY(screen->feed->take(screen->feed, false, browser->scope->profile));
		return reload(browser);
	case '\n':
	case KEY_RIGHT:
		return follow(browser);
	case 'H':
		go_to_hot(listing, SIZE_MAX, true);
		return NULL;
	case '\t':
	case KEY_BTAB:
		go_to_hot(listing, selected_instruction(listing), key == '\t');
		return NULL;
	case 's':
		options->lines = options->source = !options->source;
		return reload(browser);
	case 'i':
		options->inlines = !options->inlines;
		return reload(browser);
	case 'T':
		options->types = options->types ? TYPES_NONE : TYPES_ALL;
		return reload(browser);
	case 'o':
		listing->shows_addresses = !listing->shows_addresses;
		return NULL;
	case 'j':
		listing->hides_arrows = !listing->hides_arrows;
		return NULL;
	case 't':
		listing->value = listing->value == GRAPH_COUNT ? GRAPH_PERCENT : listing->value + 1;
		return NULL;
	case '/':
		return search(browser);
	case 'n':
	case 'N':
		find(browser, key == 'n');
		return NULL;
	case 'f':
		screen->is_frozen = screen->feed && !screen->is_frozen;
		listing->message = screen->is_frozen ? "Frozen; f goes on." : NULL;
		return NULL;
	case '?':
	case 'h':
	case KEY_F(1):
		return dialog_show(screen, &listing->view, "Keys", help, ARRAY_SIZE(help));
	default:
		if (!scroller_handle(&listing->scroller, key) &&
		    (key == KEY_LEFT || key == KEY_ESCAPE || key == 'q'))
			return go_back(browser);
		return NULL;
	}
}

struct error *browse_code(struct tui_screen *screen, const struct code_scope *scope,
			  const struct function *function)
{
	AUTO(code_browser_free)
	struct code_browser browser = {
		.screen = screen,
		.scope = scope,
		.listing = { .view = { listing_draw } },
	};
	struct tui_listing *listing = &browser.listing;

	vec_for_each(member, &scope->table->events) {
		if (member->total.samples)
			TRY(vec_push(&listing->events, member->event));
	}
	TRY(make_annotator(&browser));
	TRY(enter(&browser, function));
	while (!browser.is_done && !screen->is_quitting) {
		int key;

		listing_draw(&listing->view);
		TRY(screen_next_key(screen, true, &key));
		if (key != KEY_NEWS)
			listing->message = NULL;
		TRY(handle(&browser, key));
	}
	return NULL;
}
