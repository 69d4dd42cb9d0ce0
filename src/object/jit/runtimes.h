/*
 * The language runtimes that perfsym can give advice on: the files by which each is recognised, and
 * the settings that make it name its code and keep its stacks whole. docs/languages.md has the
 * same settings as recipes.
 */
#pragma once

#include "base/macros.h"

struct runtime_setting {
	const char *flag;   /* a command line that contains this has made the setting */
	const char *advice; /* NULL if the runtime needs no such setting */
};

struct language_runtime {
	const char *name;
	const char *command;  /* a command line that contains this shows all of its flags */
	const char *files[3]; /* patterns for the names of the files that hold the runtime */

	struct runtime_setting log;	       /* has it write a perf map */
	struct runtime_setting frame_pointers; /* has its generated code keep them */
	/* For a runtime that writes its perf map on request: the command, around the pid. */
	const char *before_pid, *after_pid;
	/* For a runtime that runs precompiled PE files: the setting that has it compile them anew.
	 */
	const char *no_precompiled_code;
	bool is_unbuffered; /* it writes each entry of a log at once */
	/* Without `log`, its samples have only the names of the interpreter's own C functions. */
	bool is_interpreter;
};

/* Returns the runtime that a mapped file holds, going by its name, or NULL. */
const struct language_runtime *runtime_in_file(const char *path);

/* Of two runtimes in one process, returns the likelier source of its JIT code. Either may be NULL.
 */
const struct language_runtime *likelier_runtime(const struct language_runtime *a,
						const struct language_runtime *b);
