/* Finds the cgroups of --for-each-cgroup. */
#pragma once

#include "capture/cgroup.h"

/*
 * Opens those of a list of names. As in perf, a name with a special character is a regular
 * expression, and stands for all whose path from the root it matches.
 */
MUST_CHECK struct error *cgroup_list_open_matching(const char *list, struct cgroup_list *cgroups);
