/* The flags that verbs share, and the session that they describe. */
#pragma once

#include "archive/archive.h"
#include "cli/verb.h"

struct common_options {
	struct strings inputs;
	const char *default_input, *default_baseline; /* if not perf.data and perf.data.old */
	bool force, quiet, dump, no_pager, help;
	unsigned verbose, jobs, max_stack;
	enum flag_choice demangle, inlines, host, guest;
	const char *color;
	struct search_options search;
	struct filter_options filter;
};

/* Flags and their group, for the parser and the help. Ends with a zeroed entry. */
struct flag_group {
	unsigned bit; /* enum common_flags; 0 for those that every verb takes */
	const char *title;
	const struct flag *flags;
};

extern const struct flag_group common_flag_groups[];

/* What the parser cannot know to be wrong. */
MUST_CHECK struct error *common_options_check(const struct common_options *common);

/* The one -i, or perf.data, or "-" if standard input is a pipe. Several are a usage error. */
MUST_CHECK struct error *common_input_path(const struct common_options *common, const char **path);

/*
 * The session that the flags ask for. Of `wanted`, the flags may turn `inlines` off, and they set
 * the demangling and the depth.
 */
struct session_options common_session_options(const struct common_options *common,
					      struct resolve_options wanted);

/* An open recording or archive. A zeroed one is closed. */
struct input {
	const char *path; /* as given */
	struct stored_recording stored;
	const struct recording_info *info;
	struct session *session; /* after input_start() */
};

/* A NULL path is common_input_path(). Two steps, since what to resolve may depend on the events. */
MUST_CHECK struct error *input_open(const struct common_options *common, const char *path,
				    struct input *input);
MUST_CHECK struct error *input_start(const struct common_options *common,
				     struct resolve_options wanted, struct input *input);
MUST_CHECK struct error *input_print_header(const struct input *input, bool in_full);
/* Suits AUTO(). */
void input_close(struct input *input);

/* As save_if_pipe(). The first Ctrl-C is left to the recorder at the pipe's other end. */
MUST_CHECK struct error *input_save_pipe(const char *path, struct file *copy);
