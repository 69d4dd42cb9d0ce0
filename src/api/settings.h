/* A caller's options, of whatever version, checked and copied into a session's. */
#pragma once

#include <perfsym/perfsym.h>

#include "session/session.h"

/* It points into itself, so it must not move. A zeroed one is free. */
struct settings {
	struct session_options session;
	struct psym_options given;
	struct notifier notifier;
	struct arena strings;
};

/* `options` may be NULL. Free the settings either way. */
MUST_CHECK struct error *settings_init(struct settings *settings,
				       const struct psym_options *options);
void settings_free(struct settings *settings);
