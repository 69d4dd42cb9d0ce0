/*
 * Searches for the ELF files of the kernel or a module. Candidates are opened and judged in order,
 * once each, and only until one meets the need. Safe from any thread.
 */
#pragma once

#include "format/elf/elf_file.h"
#include "object/kernel/kallsyms_source.h"

struct file_search;

struct kernel_candidate {
	enum {
		CANDIDATE_PATH,
		/* The remaining kinds are looked up by build-id. */
		CANDIDATE_CACHED, /* `path` is the member of the cache's entry */
		CANDIDATE_DEBUG_LINK,
		CANDIDATE_DOWNLOAD,
	} lookup;
	const char *kind, *root, *path;
	const char *if_missing; /* the remedy if it is missing, or NULL */
	bool is_vouched_for;	/* the user named the file or its directory */
	bool is_recorded_path;	/* it is where the module was installed, so its times count */
	bool is_long_shot;	/* if it is missing, say nothing */

	bool was_tried;
	enum source_standing standing;
	unsigned meets;		     /* enum need */
	const struct elf_file *file; /* from the store */
};

struct file_search_ops {
	/* Adds the candidates, with file_search_add(). */
	struct error *(*list)(struct file_search *search);
	struct error *(*examine)(struct file_search *search,
				 const struct kernel_candidate *candidate,
				 struct source_objection *objection);
	/* Says where the file's sections would lie, for the test by samples. */
	struct error *(*place)(const struct file_search *search, struct placed_code *placed);
	/* Optional: whether the kallsyms has the file's functions, in the same places. */
	struct error *(*agrees_with)(const struct file_search *search, const struct elf_file *file,
				     const struct kallsyms_source *kallsyms, bool *agrees);
};

struct file_search {
	pthread_mutex_t lock;
	const struct file_search_ops *ops;
	struct object *object;
	struct kernel_sources *sources;
	/* If no build-id was recorded: the kallsyms that files must agree with, or NULL. */
	const struct kallsyms_source *reference_kallsyms;
	/* The recorded build-id, else `reference_kallsyms`'s, else the first accepted file's. */
	struct build_id presumed_id;
	VEC(struct kernel_candidate) candidates;
	struct kallsyms_source_search kallsyms_search;
	bool kallsyms_is_refuted; /* the samples do not fit a file of its build */
	struct arena arena;
};

/*
 * Finds a file that meets `need`. `found` lives as long as the search, and is NULL if there is
 * none.
 */
MUST_CHECK struct error *file_search_find(struct file_search *search, struct object *object,
					  const struct file_search_ops *ops, enum need need,
					  enum search_effort effort,
					  const struct kernel_candidate **found);
/* Yields the kallsyms to fall back on, or NULL, after file_search_find() found no symbols. */
MUST_CHECK struct error *file_search_kallsyms(struct file_search *search, enum search_effort effort,
					      const struct kallsyms_source **kallsyms);
void file_search_free(struct file_search *search);

/* Adds a candidate, from the `list` operation. Its path is printed from `format`. */
MUST_CHECK struct error *file_search_add(struct file_search *search,
					 struct kernel_candidate candidate, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Adds the candidates found by build-id: the cache, /usr/lib/debug/.build-id and debuginfod. */
MUST_CHECK struct error *file_search_add_by_id(struct file_search *search, const char *kind,
					       const char *debug_kind);

void kernel_candidate_note_use(struct object *object, const struct kernel_candidate *candidate,
			       enum need need);

/* Yields the remedy for a missing file that the kernel's debug package would hold, or `flag` name.
 */
MUST_CHECK struct error *file_search_package_remedy(struct file_search *search, const char *flag,
						    const char **remedy);
