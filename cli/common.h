/* The flags that verbs share, and the session that they describe. */
#pragma once

#include "cli/verb.h"
#include "input/input.h"

struct common_options {
	struct strings inputs, input_lists;
	const char *default_input, *default_baseline; /* if not perf.data and perf.data.old */
	bool force, quiet, dump, no_pager, help;
	unsigned verbose, jobs, max_stack;
	enum flag_choice demangle, inlines, host, guest;
	const char *color;
	struct search_options search;
	struct filter_options filter;
	struct event_selection selection;
};

/* Shared flags that stand under one title in the help. */
struct flag_group {
	unsigned bits; /* enum common_flags: a verb that has all of these takes the group */
	const char *title;
	const struct flag *flags;
};

/* Ends with a zeroed entry. */
extern const struct flag_group common_flag_groups[];

/*
 * Appends the words, in `arena`, that would give another verb these options. Only the groups within
 * `bits` count, and never debug servers, whose addresses may hold passwords.
 */
MUST_CHECK struct error *common_spell_flags(const struct common_options *common, unsigned bits,
					    struct arena *arena, struct strings *words);

/* Refuses values that the parser accepts but that cannot be meant. */
MUST_CHECK struct error *common_options_check(const struct common_options *common);

/* Yields the value of -i, which may be given once; else "-" for a piped stdin, or perf.data. */
MUST_CHECK struct error *common_input_path(const struct common_options *common, const char **path);

/*
 * The session that the flags ask for. Of `wanted`, the flags may turn `inlines` off, and they set
 * the demangling and the depth.
 */
struct session_options common_session_options(const struct common_options *common,
					      struct resolve_options wanted);

/* Calls input_open() as the flags ask. A NULL path stands for that of common_input_path(). */
MUST_CHECK struct error *common_open_input(const struct common_options *common, const char *path,
					   struct input *input);
/* Calls input_start() with the options of common_session_options(). */
MUST_CHECK struct error *common_start_input(const struct common_options *common,
					    struct resolve_options wanted, struct input *input);
/* Notes that a recording belongs to another user, unless --force was given. */
void common_remark_on_owner(const struct common_options *common, const char *path);

MUST_CHECK struct error *input_print_header(const struct input *input, bool in_full);

/* Calls save_if_pipe(), and leaves the first Ctrl-C to the recorder at the pipe's other end. */
MUST_CHECK struct error *input_save_pipe(const char *path, struct file *copy);

/* Whether standard input is a pipe, which is then the default recording. */
bool input_is_piped(void);
