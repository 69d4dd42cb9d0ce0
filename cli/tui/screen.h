/* The terminal: taking it over, giving it back whatever happens, and reading keys. */
#pragma once

#define NCURSES_NOMACROS
#include <curses.h>

#include "cli/tui/feed.h"

enum {
	KEY_ESCAPE = 27,
	KEY_NEWS = KEY_MAX + 1, /* the feed has a new profile */
};

/* Anything that fills the screen embeds a view, so that a dialog can redraw what is under it. */
struct tui_view {
	void (*draw)(struct tui_view *view);
};

/* A zeroed screen is closed. */
struct tui_screen {
	SCREEN *terminal;
	struct profile_feed *feed; /* or NULL */
	bool is_frozen;		   /* do not report the feed's new profiles */
	bool is_quitting;	   /* every view should return */
};

MUST_CHECK struct error *screen_open(struct tui_screen *screen, struct profile_feed *feed);
void screen_close(struct tui_screen *screen);

/*
 * Shows what was drawn and waits. Enter is always '\n'. Only a caller that `takes_news` gets
 * KEY_NEWS. A terminal that has gone away yields KEY_ESCAPE and sets `is_quitting`.
 */
MUST_CHECK struct error *screen_next_key(struct tui_screen *screen, bool takes_news, int *key);
