/* Lists the objects (dsos) that a recording's samples touch. */
#pragma once

#include "session/session.h"

/* A zeroed struct is empty. */
struct object_list {
	VEC(struct object *) objects;
};

/*
 * Runs the session, and lists each object that holds a sample's ip, one of its callers or an end
 * of one of its branches, as far as the session resolves those.
 */
MUST_CHECK struct error *find_sampled_objects(struct session *session, struct object_list *list);

/* Sorts by system (the host or a guest), then by word size, then by recorded path. */
void object_list_sort(struct object_list *list);
bool object_can_have_build_id(const struct object *object);
/* Whether a table of build-ids would have one entry for both. */
bool objects_share_path(const struct object *a, const struct object *b);
void object_list_free(struct object_list *list);
