/* A caller's options, of whatever version, checked and copied into a session's. */
#pragma once

#include <perfsym/perfsym.h>

#include "session/session.h"

/* Settings point into themselves, so they must not move. Zeroed settings may be freed. */
struct api_settings {
	struct session_options session;
	const char *labels; /* or NULL */
	struct psym_options given;
	struct notifier notifier;
	struct arena strings;
};

/* `options` may be NULL. Free the settings even after a failure. */
MUST_CHECK struct error *settings_init(struct api_settings *settings,
				       const struct psym_options *options);
void settings_free(struct api_settings *settings);
