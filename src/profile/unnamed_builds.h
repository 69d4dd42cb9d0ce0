/*
 * A stripped function is known only by its file offset, which means nothing in another build. So a
 * view of several recordings keeps a dso's stripped functions apart only if all its unnamed code is
 * of one build. This set finds out, for each short name of a dso.
 */
#pragma once

#include "session/session.h"

/* A zeroed struct is empty. It borrows nothing from the sessions. */
struct unnamed_builds {
	struct table by_name;
	struct arena arena;
};

/* Notes the builds in which a finished session has met unnamed code. */
MUST_CHECK struct error *unnamed_builds_add(struct unnamed_builds *builds, struct session *session);
bool unnamed_builds_differ(const struct unnamed_builds *builds, const char *short_name);
void unnamed_builds_free(struct unnamed_builds *builds);
