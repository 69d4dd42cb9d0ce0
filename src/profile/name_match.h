/*
 * Decides which functions of several recordings a table counts as one. Functions of one name, in
 * objects of one name, are one whatever their builds. The exception is a name that several
 * functions of one build have, as static functions may: nothing tells which of them another build's
 * stands for, so each keeps its own entry, as it does for a lone recording.
 *
 * The JIT functions of forked workers are matched by name, within one recording too.
 */
#pragma once

#include "profile/builds.h"

/* Gives each of the functions its stand-in in `builds`, which must have room for their ids. */
MUST_CHECK struct error *match_functions_by_name(const struct function *const *functions,
						 size_t count, struct builds *builds);
