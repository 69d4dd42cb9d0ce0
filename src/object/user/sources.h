/*
 * The sources of a program, a library or the vdso: the ELF files that give it symbols, lines and
 * code. They are searched for in three steps, each taken only when a need is still unmet: the
 * program itself, debug files on this machine, and a debug file from debuginfod. Each accepted file
 * fills the roles that are still open, so a stripped copy never hides a fuller one.
 */
#pragma once

#include "format/elf/elf_layout.h"
#include "object/catalog.h"
#include "object/user/process.h"

/* An accepted file. */
struct user_source {
	struct object *object;
	const struct elf_file *elf; /* from the store */
	const char *kind;	    /* the kind of source that its verdict shows */
	const char *root;	    /* the root it was found under; see file_open() */
	struct elf_layout layout;   /* with the offsets of the file that ran; empty if not known */
	struct user_source *older;
};

/* The source for each role, as found by one step and the steps before it. Any may be NULL. */
struct source_roles {
	const struct user_source *code, *symbols, *dwarf;
	/* The file with the segments, PLT, .dynsym and .eh_frame: `code`, or an abridged copy. */
	const struct user_source *tables;
};

/* A zeroed struct has searched for nothing yet. */
struct user_sources {
	struct live_process process;
	struct build_id id; /* the program's own, or else the recorded one */
	struct user_source *newest;

	struct once program_once, local_once, remote_once;
	struct source_roles program, local, remote;
};

/* One place to look for a file, and what finding it there would prove. */
struct user_candidate {
	const char *kind;
	const char *root;
	bool is_at_recorded_path; /* so its inode and its age are evidence */
	bool is_through_process;  /* so it must prove its identity: the pid may have been reused */
	bool is_long_shot;	  /* not worth a line in `why` unless something is there */
	const uint32_t *crc;	  /* the CRC in the debug link that names it, or NULL */
	bool is_abridged; /* of the recorded build, by its place in the cache; it has no code */
	const char *contradiction;

	/* The remaining members are set once the file is open. */
	bool has_recorded_checksum;
	bool is_recorded_file;	 /* the very inode that was mapped */
	const char *later_write; /* the phrase from describe_later_write(), or NULL */
};

/* One step of the search, in progress. */
struct user_search {
	struct object *object;
	struct user_sources *sources;
	struct source_roles *roles;
	/* Whether the program is wanted, rather than symbols and DWARF. */
	bool wants_code;
	const struct user_source *last_resort; /* the first that only --trust-symbols let in */
};

/* Takes the steps that `needs` calls for. With no needs, it searches only for the program. */
MUST_CHECK struct error *user_sources_find(struct object *object, struct user_sources *sources,
					   unsigned needs, const struct source_roles **roles);
void user_sources_free(struct user_sources *sources);

/* Fills in where a layout puts each section of `placed->file`. */
MUST_CHECK struct error *user_source_place(const struct elf_layout *layout,
					   struct placed_code *placed);
void user_source_note_use(const struct user_source *source, unsigned needs);

/* Appends the object's entry in the build-id cache, which may not exist, if it can have one. */
void user_sources_put_cache_entry(struct text *path, const struct object *object,
				  const struct user_sources *sources);

/* The user_search_*() functions serve find_*.c. Once a search is done, tries do nothing. */

bool user_search_is_done(const struct user_search *search);
/* Opens and judges the candidate, whose path is given by `format`. */
MUST_CHECK struct error *user_search_try(struct user_search *search,
					 struct user_candidate candidate, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Judges a file that was got from the store, and releases it unless it is accepted. */
MUST_CHECK struct error *user_search_offer(struct user_search *search,
					   const struct user_candidate *candidate,
					   const struct elf_file *elf);
/* Tries the files that a recorder holds open. */
MUST_CHECK struct error *user_search_try_held(struct user_search *search);
/* Tries a member of the object's entry in the build-id cache, such as "elf" or "debug". */
MUST_CHECK struct error *user_search_try_cache(struct user_search *search, const char *member);

MUST_CHECK struct error *user_search_for_program(struct user_search *search);
MUST_CHECK struct error *user_search_for_vdso(struct user_search *search);
MUST_CHECK struct error *user_search_for_debug_file(struct user_search *search);

/* Returns the recorded path without " (deleted)", or NULL without memory. The caller frees it. */
char *program_path(const struct object *object);
