/* Boxes and prompts over a view. Each returns when it is answered. */
#pragma once

#include "base/text.h"
#include "cli/tui/screen.h"

/* Yields the index of the item chosen, or `count` for none. */
MUST_CHECK struct error *dialog_choose(struct tui_screen *screen, struct tui_view *view,
				       const char *title, const char *const *items, size_t count,
				       size_t *chosen);

/* Shows lines of text until the user dismisses them. */
MUST_CHECK struct error *dialog_show(struct tui_screen *screen, struct tui_view *view,
				     const char *title, const char *const *items, size_t count);

/* Shows one message, wrapped to the width of the box. */
MUST_CHECK struct error *dialog_tell(struct tui_screen *screen, struct tui_view *view,
				     const char *title, const char *message);

/* Replaces `answer` with the printable line that is typed, unless the user backs out. */
MUST_CHECK struct error *dialog_ask(struct tui_screen *screen, struct tui_view *view,
				    const char *question, struct text *answer, bool *was_answered);
