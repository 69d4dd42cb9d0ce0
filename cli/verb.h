/*
 * A verb is a table: its flags, its help and its examples. The parser, --help, the manual pages
 * and shell completion all read that table, so they cannot disagree.
 */
#pragma once

#include "base/text.h"
#include "base/vec.h"

/* Each comment gives the type of the member that the flag sets. parser.h relies on this order. */
enum flag_type {
	FLAG_BOOL,   /* bool; --no-NAME clears it */
	FLAG_CHOICE, /* enum flag_choice; a switch that can be "not given" */
	FLAG_COUNT,  /* unsigned; each use adds one */
	FLAG_STEP, /* struct flag_steps, which flags share whose order matters; each use adds one */
	FLAG_NUMBER,  /* unsigned */
	FLAG_REAL,    /* double, not negative */
	FLAG_STRING,  /* const char * */
	FLAG_PATTERN, /* const char *; a second use is an error */
	FLAG_LIST,    /* struct strings; each use adds one */
	FLAG_STEP_WITH_VALUE,
	/* const char *; "" if no value is given. The value may be attached or be the next word. */
	FLAG_OPTIONAL_STRING,
	FLAG_ATTACHED_STRING, /* the same, but the next word is never the value */
	FLAG_OPTIONAL_NUMBER, /* unsigned; 1 if no number is attached or follows */
};

enum flag_choice {
	CHOICE_DEFAULT,
	CHOICE_NO,
	CHOICE_YES
};

struct strings {
	VEC(const char *) list;
};

struct flag_step {
	const char *name, *value;
};

struct flag_steps {
	VEC(struct flag_step) list;
};

/* One row of a table of flags. A table ends with a zeroed row. */
struct flag {
	char letter;	  /* 0 if it has no short form */
	const char *name; /* NULL if it has no long form */
	enum flag_type type;
	size_t offset;	   /* of the member of the options struct that it sets */
	const char *value; /* its value's name in help; FILE and DIR complete as paths */
	const char *help;  /* NULL if this row is another spelling of the row above */
};

/*
 * The sets of shared flags that a verb can take; flags/common.c has their tables. A verb's own flag
 * hides a shared flag with the same letter or name.
 */
enum common_flags {
	FLAGS_INPUT = 1 << 0,	    /* -i -f --jobs */
	FLAGS_FILES = 1 << 1,	    /* --root --symfs --vmlinux --module-dir ... */
	FLAGS_FILTERS = 1 << 2,	    /* --comms --pid --dsos --time ... */
	FLAGS_NAMES = 1 << 3,	    /* --demangle */
	FLAGS_STACKS = 1 << 4,	    /* --inline --max-stack */
	FLAGS_SOURCE_TEXT = 1 << 5, /* --source-dir --prefix --prefix-strip */
	FLAGS_DUMP = 1 << 6,	    /* -D, which replaces the verb's own work */
	FLAGS_MERGE = 1 << 7,	    /* --from-list; the arguments are recordings to merge */
	FLAGS_EVENTS = 1 << 8,	    /* --event --span --weight-by */
	FLAGS_BOOTS = 1 << 9,	    /* --kallsyms --kcore --guestmount ... */
	FLAGS_SOURCES = FLAGS_FILES | FLAGS_BOOTS,
};

/* A verb's own help for a shared flag whose default or effect differs in that verb. */
struct flag_help {
	const char *name, *help;
};

/* Takes a struct flag_help for each flag, and adds the zeroed entry that ends the list. */
#define FLAG_HELP(...) ((const struct flag_help[]){ __VA_ARGS__, { 0 } })

struct verb_example {
	const char *command, *purpose;
};

/* What a verb is given for one run, and the exit status that it leaves. */
struct invocation {
	const struct verb *verb;
	struct common_options *common;
	const void *options; /* the verb's own struct, as its flags have set it */
	char **arguments;    /* the words that are not flags; ends with NULL */
	size_t argument_count;
	int exit_status; /* used if the verb returns no error; see EXIT_MISMATCH */
};

enum exit_status {
	EXIT_ERROR = 1,	   /* the work could not be done */
	EXIT_USAGE = 2,	   /* the command line is wrong: ERROR_USAGE */
	EXIT_MISMATCH = 3, /* a check or a look-up ran, and the answer is no */
};

struct verb {
	const char *name;	 /* "report", or two words: "check kallsyms" */
	const char *summary;	 /* one line */
	const char *synopsis;	 /* its arguments, "[SYMBOL]"; NULL if it takes none */
	const char *description; /* paragraphs, each one line ending in \n */
	void (*describe_more)(
		struct text *text);	     /* optional: appends paragraphs made at run time */
	const struct verb_example *examples; /* ends with a zeroed entry */

	const struct flag *flags;
	size_t options_size;
	const void *default_options;	     /* NULL for all zero */
	unsigned common_flags;		     /* enum common_flags */
	const struct flag_help *common_help; /* optional; see FLAG_HELP() */
	bool takes_command;		     /* flags end at the first argument */

	struct error *(*run)(struct invocation *invocation);
};

/* The verbs that serve one task. --help and the manual page list them under the title. */
struct verb_group {
	const char *title;
	const struct verb *const *verbs; /* ends with NULL */
};

/* Every verb is in exactly one group. The array ends with a zeroed entry. */
extern const struct verb_group verb_groups[];

/* Points `each` at every verb's entry in turn. `break` does not leave this loop. */
#define for_each_verb(each)                                                          \
	for (const struct verb_group *group_ = verb_groups; group_->title; group_++) \
		for (const struct verb *const *each = group_->verbs; *each; each++)
