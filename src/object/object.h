/*
 * An object is one thing that was mapped, which perf calls a dso: a program, a library, the kernel,
 * a module or JIT code.
 *
 * Its identity is what the recording says, and never changes. Symbols, lines, unwind rules and code
 * are separate needs. Each is met on first use by the best source that is accepted (verdict.h), and
 * is immutable afterwards. Every query is safe from any thread. "Not known" is an answer and no
 * error: queries fail only when memory runs out.
 *
 * Each kind of object answers through its own `object_ops`.
 */
#pragma once

#include "base/address.h"
#include "base/arch.h"
#include "base/lock.h"
#include "base/table.h"
#include "dataflow/access.h"
#include "format/kernel/patch_sites.h"
#include "format/source_line.h"
#include "object/identity.h"
#include "object/verdict.h"

/* The answers of object_accesses_in() so far. */
struct access_cache {
	pthread_mutex_t lock;
	struct table by_function;
};

struct object {
	struct identity identity;
	struct system *system;
	size_t index; /* in the catalog */
	/* Both names are printable. `script` shows `name`, and `report` shows `short_name`. */
	const char *name, *short_name;
	/*
	 * The short name with a tag, as in "demo@1a2b3c4d", if another build of that name was
	 * sampled too, and otherwise NULL. profile/builds.h sets it while no worker runs.
	 */
	const char *tagged_name;

	/* Queries go to `ops`, which differ from `own_ops` only under a wrapper (interposer.h). */
	const struct object_ops *ops, *own_ops;
	void *state; /* own_ops->state_size bytes, zeroed at first */
	struct source_verdicts verdicts;
	struct access_cache accesses;

	/* For an OBJECT_FILE, its first map of code, once there is one. The sequencer sets it. */
	_Atomic(const struct mapping *) code_mapping;

	struct jit_program *jit;  /* for an OBJECT_JIT; see jit/jit_program.h */
	struct moved_text *moved; /* for an OBJECT_MOVED_TEXT; see user/moved_text.h */

	/* For a library that the recording shows only as maps of a zip: that file, and where in it.
	 */
	const struct object *container;
	struct file_offset container_offset;
	uint64_t stored_size;
};

/*
 * A place in an object. Code at one offset can change over time (JIT), so a place also has a
 * version, which object_version() derives from a time. Elsewhere the version is 0.
 */
struct place {
	struct file_offset offset;
	uint64_t version;
};

/* Given this time, object_version() finds only code that was in place at all times. */
#define ANY_TIME 0

struct symbol {
	const char *name; /* mangled and untrusted, and lives as long as the object; NULL: none */
	struct file_offset offset;
	uint64_t size;	  /* a size without a name is the extent of a stripped function */
	uint64_t version; /* of the places inside it */
	bool is_plt;	  /* shown as NAME@plt */
	bool is_label;	  /* its size is only the distance to the next */
};

typedef struct error *symbol_visitor(void *context, const struct symbol *symbol);

/* Archives store these values, so none may change. */
enum code_source {
	CODE_BEST = 0,	   /* only in a request: live bytes if they are trusted, else the file */
	CODE_FILE = 1,	   /* a program, library, vdso image, vmlinux, module or jitdump */
	CODE_LIVE = 2,	   /* kcore */
	CODE_RECORDED = 3, /* stored in the recording: BPF programs, text pokes */
};

struct code_request {
	struct place place;
	uint64_t time; /* CODE_BEST has the text pokes up to this time, and no others */
	enum code_source source;
	uint8_t *buffer;
	size_t size;
	/*
	 * An optional array of `size` bytes. A read from a kernel's file sets to 1 each byte that
	 * the loader or KASLR rewrites in a way that we cannot repeat. A difference from live code
	 * means nothing at those bytes.
	 */
	uint8_t *relocated;
};

struct code_read {
	size_t size; /* how many bytes were read; 0 if no source has them */
	enum code_source source;
	const char *path; /* printable, and lives as long as the object */
	enum arch arch;
	bool is_thumb;
	bool is_current; /* read from /proc/kcore, which may have changed since the recording */
	/* For a module's file, the section that holds the place and the offset in it; else NULL. */
	const char *section;
	uint64_t section_offset;
};

/* A place that an instruction refers to. */
struct reference {
	const char *name; /* of a symbol, as in `struct symbol`; NULL if not known */
	uint64_t offset;  /* from that symbol */
};

struct unwind_rule;

/* Offsets whose unwind rules differ in `ends_function` at most. */
struct unwind_row {
	const struct unwind_rule *rule; /* or NULL */
	struct file_offset first, last;
};

/*
 * The operations behind the object_*() queries. Each is given a zeroed result, and a NULL operation
 * means "not known". A new operation also needs a row in archive/queries.h.
 */
struct object_ops {
	size_t state_size;
	void (*destroy)(struct object *object);

	struct error *(*version)(struct object *object, struct file_offset offset, uint64_t time,
				 uint64_t *version);
	struct error *(*covers)(struct object *object, struct file_offset offset, bool *covers);
	struct error *(*segment_at)(struct object *object, struct file_offset offset,
				    struct segment *segment);
	struct error *(*segment_of)(struct object *object, struct link_addr address,
				    struct segment *segment);

	struct error *(*symbol_at)(struct object *object, struct place place,
				   struct symbol *symbol);
	struct error *(*has_one_symbol)(struct object *object, struct file_offset first,
					struct file_offset last, bool *answer);
	struct error *(*data_symbol_at)(struct object *object, struct place place,
					struct symbol *symbol);
	struct error *(*per_cpu_symbol_at)(struct object *object, uint64_t offset,
					   struct symbol *symbol);
	struct error *(*each_symbol)(struct object *object, symbol_visitor *visit, void *context);
	struct error *(*lines_at)(struct object *object, struct place place,
				  struct source_lines *lines);
	struct error *(*folded_at)(struct object *object, struct place place,
				   struct source_lines *others);
	struct error *(*unwind_rule_at)(struct object *object, struct place place,
					const struct unwind_rule **rule);
	struct error *(*unwind_row_at)(struct object *object, struct file_offset offset,
				       struct unwind_row *row);
	struct error *(*awaits_unwind_rule)(struct object *object, struct place place,
					    bool *awaits);
	struct error *(*read_code)(struct object *object, const struct code_request *request,
				   struct code_read *result);
	struct error *(*patch_at)(struct object *object, struct place place,
				  struct patch_site *site);
	struct error *(*reference_at)(struct object *object, struct place place, size_t size,
				      struct reference *reference);
	/* The results go in `arena`. */
	struct error *(*accesses_in)(struct object *object, const struct symbol *function,
				     struct arena *arena, struct function_accesses *accesses);
};

/* Calls an operation of the object's `ops` or `own_ops`, if it has that operation. */
#define OBJECT_ASK(which, object, operation, ...) \
	((object)->which->operation ? (object)->which->operation(object, __VA_ARGS__) : NULL)

extern const struct object_ops file_object_ops, jit_object_ops, moved_text_ops, zip_object_ops;
extern const struct object_ops kernel_object_ops, module_object_ops, ksymbol_object_ops;

MUST_CHECK struct error *object_version(struct object *object, struct file_offset offset,
					uint64_t time, uint64_t *version);

/*
 * Whether an object holds this offset, where no recorded map can say: a kernel in its own sections,
 * or a zip in a library.
 */
MUST_CHECK struct error *object_covers(struct object *object, struct file_offset offset,
				       bool *covers);

/*
 * Finds the segment that holds a file offset or a link address, for the conversions of
 * base/address.h. The segment's size is 0 if there is none.
 */
MUST_CHECK struct error *object_segment_at(struct object *object, struct file_offset offset,
					   struct segment *segment);
MUST_CHECK struct error *object_segment_of(struct object *object, struct link_addr address,
					   struct segment *segment);

MUST_CHECK struct error *object_symbol_at(struct object *object, struct place place,
					  struct symbol *symbol);
/* Whether object_symbol_at() is sure to give one answer from `first` to `last`. */
MUST_CHECK struct error *object_has_one_symbol(struct object *object, struct file_offset first,
					       struct file_offset last, bool *answer);
/* Like object_symbol_at(), but also finds variables, even in .bss, past the file's data. */
MUST_CHECK struct error *object_data_symbol_at(struct object *object, struct place place,
					       struct symbol *symbol);
/* Finds the kernel's per-CPU variable at `offset` from %gs. The symbol's offset is from %gs too. */
MUST_CHECK struct error *object_per_cpu_symbol_at(struct object *object, uint64_t offset,
						  struct symbol *symbol);
/* Visits every named symbol, aliases and variables included. */
MUST_CHECK struct error *object_each_symbol(struct object *object, symbol_visitor *visit,
					    void *context);

/* Replaces the levels of `lines`, leaving none if the place has no line. */
MUST_CHECK struct error *object_lines_at(struct object *object, struct place place,
					 struct source_lines *lines);

/*
 * Like object_lines_at(), for the function named `symbol` among those that were folded together at
 * the place. A wrapper does not see this query, since the answer depends on more than the place.
 */
MUST_CHECK struct error *object_lines_of(struct object *object, struct place place,
					 const char *symbol, struct source_lines *lines);

/*
 * Finds the functions that the compiler or linker folded into the one that starts at `place`, since
 * their code is the same. Replaces the levels of `others` with one for each, which has only the
 * name.
 */
MUST_CHECK struct error *object_folded_at(struct object *object, struct place place,
					  struct source_lines *others);

/* Yields NULL if the place has no unwind rule. A rule lives as long as the object. */
MUST_CHECK struct error *object_unwind_rule_at(struct object *object, struct place place,
					       const struct unwind_rule **rule);

/* Gives the same rule, and offsets that share it. It is slower, so keep the answer. */
MUST_CHECK struct error *object_unwind_row_at(struct object *object, struct place place,
					      struct unwind_row *row);

/*
 * For a place without an unwind rule: whether a file or a log that is missing now might give it
 * one.
 */
MUST_CHECK struct error *object_awaits_unwind_rule(struct object *object, struct place place,
						   bool *awaits);

/* Reads code up to the end of the section, segment or kernel map that holds the place, at most. */
MUST_CHECK struct error *object_read_code(struct object *object, const struct code_request *request,
					  struct code_read *result);

/* Finds why the kernel may rewrite the byte at `place`, by the tables in its file or a module's. */
MUST_CHECK struct error *object_patch_at(struct object *object, struct place place,
					 enum patch_kind *kind);

/* Finds what a module's instruction of `size` bytes refers to, by the relocations in its file. */
MUST_CHECK struct error *object_reference_at(struct object *object, struct place place, size_t size,
					     struct reference *reference);

/*
 * Finds the type and field of each access to memory in a function. `object` may be NULL. The
 * results live as long as the object.
 */
MUST_CHECK struct error *object_accesses_in(struct object *object, const struct symbol *function,
					    struct function_accesses *accesses);

/* The tag that tells builds of one name apart, as in "@1a2b3c4d", or "". `object` may be NULL. */
static inline const char *object_build_tag(const struct object *object)
{
	return object && object->tagged_name ? object->tagged_name + strlen(object->short_name)
					     : "";
}

static inline bool object_is_in_kernel(const struct object *object)
{
	return object_kind_is_in_kernel(object->identity.kind);
}
