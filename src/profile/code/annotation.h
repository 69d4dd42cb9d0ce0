/*
 * A function's instructions with their samples, source lines and targets: the model of every
 * listing. Bytes and lines come from whichever source is best for each, so the live code of a
 * kernel can stand beside the lines of its vmlinux.
 */
#pragma once

#include "disasm/disasm.h"
#include "object/interposer.h"
#include "profile/code/function_samples.h"

enum type_marks {
	TYPES_NONE,
	TYPES_KNOWN, /* only on the accesses that have a type */
	TYPES_ALL,
};

struct annotation_options {
	bool lines;   /* files and line numbers */
	bool source;  /* their text too */
	bool inlines; /* the calls that each line was inlined by */
	bool patched; /* compare live kernel code with its file */
	bool intel_syntax;
	enum type_marks types;
};

struct inlined_call {
	const char *callee, *caller;
	const char *file;
	uint32_t line;
	const char *source;		 /* or NULL */
	const struct source_line *found; /* see annotator_source_line() */
};

/* One of the sampled places that lie in an instruction. */
struct row_place {
	size_t number; /* see struct sampled_place */
	const struct row_place *next;
};

/* One row of a listing. Its strings are printable. */
struct annotated_instruction {
	struct instruction instruction; /* at its link address, or in live code its runtime one */
	const char *text;		/* with the name of its target */
	const struct weight *weights;	/* by event index */
	const struct row_place *places;

	const char *target_name;		/* "func+0x1c", or NULL */
	const struct function *target_function; /* where a call or a jump out leads, or NULL */
	size_t target_index;			/* of a jump within the function; else SIZE_MAX */
	bool is_jump_target;

	/* Numbered from 1 by age if the kernel patched these bytes between two samples; else 0. */
	uint32_t version;
	uint64_t since; /* when it was patched in, if after the function's first sample; else 0 */

	const char *file; /* NULL if unknown */
	uint32_t line;
	const char *source;   /* the text of that line; NULL if it was not found */
	const char *withheld; /* why `source` is NULL though a file was found; else NULL */
	const struct source_line *found; /* see annotator_source_line() */
	const struct inlined_call
		*calls; /* innermost first; shared with a neighbour that has them too */
	size_t call_count;

	const char *original; /* what the file has here, if the live code differs; else NULL */
	const char *patch;    /* the kind of that difference; NULL if not known */
	bool is_routine;      /* nearly every function has such a patch */
	bool is_padding;      /* with `patched`: a nop that never runs */

	const struct memory_access *access; /* NULL if it makes none, or types were not asked for */
	const char *access_text;	    /* as from access_put() */
};

struct withheld_file {
	const char *path, *reason;
};

struct annotation {
	const struct function *function;
	const struct weight *totals;	 /* by event index */
	const struct weight *no_weights; /* shared by the instructions without samples */
	size_t event_count;
	VEC(struct annotated_instruction) instructions; /* by address, and then by version */
	struct code_read code;
	const char *lines_path;			  /* the source of the lines, or NULL */
	VEC(struct withheld_file) withheld_files; /* without repeats */
	const char *original_path; /* the file that live code was compared with, or NULL */
	struct arena arena;
};

/*
 * An annotator makes annotations of one profile, which must outlive it. It keeps the disassemblers,
 * the source files and the samples by function, and serves one thread at a time.
 */
struct annotator;

MUST_CHECK struct error *annotator_create(const struct profile *profile,
					  const struct annotation_options *options,
					  struct annotator **annotator);
/* Makes an annotator that gathers no samples, and so serves only annotate_places(). */
MUST_CHECK struct error *annotator_create_bare(const struct profile *profile,
					       const struct annotation_options *options,
					       struct annotator **annotator);
void annotator_destroy(struct annotator *annotator);
DEFINE_AUTO(annotator_destroy, struct annotator)

const struct function_samples *annotator_functions(const struct annotator *annotator);

/*
 * Makes the annotation of `function`, which the caller frees. The function must not be an inlined
 * one, and need not have been sampled. ERROR_NOT_FOUND, ERROR_LIMIT and ERROR_UNSUPPORTED say why
 * its code cannot be shown.
 */
MUST_CHECK struct error *annotate(struct annotator *annotator, const struct function *function,
				  struct annotation **annotation);
/* Works like annotate(), with samples that the caller has gathered. `totals` may be NULL. */
MUST_CHECK struct error *annotate_places(struct annotator *annotator,
					 const struct sampled_function *sampled,
					 struct annotation **annotation);
void annotation_free(struct annotation *annotation);
DEFINE_AUTO(annotation_free, struct annotation)

/*
 * Finds the text of any line of a file, which is given by the `found` of a row or of a call. The
 * text is valid until the annotator is used again.
 */
MUST_CHECK struct error *annotator_source_line(struct annotator *annotator,
					       const struct annotation *annotation,
					       const struct source_line *found, uint32_t line,
					       struct source_text *text);

/* The rest is private to src/profile/code, where several files make the rows of an annotation. */

static inline uint64_t annotation_position(const struct annotation *annotation, uint64_t address)
{
	return address - annotation->instructions.items[0].instruction.address;
}

struct function_code;
struct target_finder;

MUST_CHECK struct error *annotation_make_row(struct annotation *annotation,
					     struct target_finder *finder,
					     const struct function_code *code,
					     const struct instruction *instruction,
					     struct annotated_instruction *row);
MUST_CHECK struct error *annotation_add_samples(struct annotation *annotation,
						struct annotated_instruction *row,
						const struct sampled_place *place);
