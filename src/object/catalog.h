/*
 * The catalog holds every object of a session, the systems they ran on, and the user's choices
 * about where to look for their files.
 */
#pragma once

#include <time.h>

#include "base/arch.h"
#include "base/arena.h"
#include "base/lock.h"
#include "base/notifier.h"
#include "base/owner.h"
#include "base/pool.h"
#include "base/table.h"
#include "base/vec.h"
#include "format/kernel/version.h"
#include "object/interposer.h"
#include "object/kernel/module/loads.h"
#include "object/store.h"
#include "object/text_pokes.h"

/* The files that the user named for one kernel. Those that are NULL are searched for. */
struct kernel_files {
	const char *vmlinux, *kallsyms, *modules, *kcore;
};

/* Where to look for files. The strings must outlive the catalog. Zero means the default. */
struct search_options {
	const char *root;	 /* --root */
	const char *symfs;	 /* --symfs */
	const char *buildid_dir; /* --buildid-dir */
	const char *module_dir;	 /* --module-dir */
	const char *guestmount;	 /* --guestmount */
	const char *debuginfod;	 /* server URLs; NULL or "" for none */
	struct kernel_files host, guest;
	const char *source_dir, *source_prefix; /* --source-dir, --prefix */
	unsigned source_prefix_strip;
	struct interposer *interposer; /* optional */
	/* Optional: pointers to the descriptors of programs that are open, by held_file_key(). */
	const struct table *held_files;
	struct store *store; /* shared by the sessions of a run; NULL: the catalog makes its own */
	bool ignore_vmlinux, no_kcore, trust_symbols;
	bool may_map;	       /* see file_load() */
	bool keeps_boot_table; /* see kernel/boot_table.h; it needs `may_map` */
	bool name_packages;    /* name packages in remedies, by searching the package database */
};

/* `id` is the program's key in the build-id cache. */
static inline uint64_t held_file_key(const struct build_id *id)
{
	return hash_bytes(id->bytes, id->size);
}

/* The host or one guest: a kernel, and a root to find its files in. */
struct system {
	struct catalog *catalog;
	int32_t guest_pid; /* HOST_PID for the host */
	/* Roots for file_open(), where NULL is "/". --symfs changes only `file_root`. */
	const char *root, *file_root;
	bool has_root;		   /* false for a guest without --guestmount: search nothing */
	struct kernel_files named; /* their paths are not under any root */

	/* These come from the recording, and are NULL or zero when it does not say. */
	enum arch arch;
	const char *release, *kcore_directory;
	struct timespec recording_began, recording_written;
	bool recording_is_original; /* the file is no copy, so it was recorded on this machine */
	bool lists_build_ids;	    /* the header has a table of the sampled objects' build-ids */
	bool is_live;		    /* the system is running now, as for `top` and `resolve -p` */

	/* Set if only a log tells of the kernel, whose addresses are then made up. */
	const struct kernel_version *logged;

	/* The catalog's lock guards the remaining members. */
	struct object *kernel; /* NULL until its map is seen */
	struct recorded_loads modules;
	struct text_pokes pokes;

	/* Shared by the kernel and its modules; see kernel/sources.h. */
	struct once kernel_sources_once;
	struct kernel_sources *kernel_sources;
};

enum {
	HOST_PID = -1,
	DEFAULT_GUEST_PID = 0
};

struct catalog {
	struct search_options options;
	const char *cache; /* the build-id cache, or NULL if none may be used */
	const struct notifier *notifier;
	struct pool *pool;
	struct store_lease lease; /* holds all that the objects have taken from the store */
	const struct record_source *recording; /* NULL unless it can be reopened, to read ahead */
	struct sample_supply *samples;	       /* NULL if there are none to test a source by */

	struct {
		pthread_mutex_t lock;
		bool has_warned, is_given_up;
	} debuginfod;

	/*
	 * Only one thread adds to the remaining members, under `lock`, and only that thread may
	 * read them without it. While a session runs, that is the sequencer, which claims `owner`.
	 */
	struct owner owner;
	pthread_mutex_t lock;
	VEC(struct system *) systems; /* the host first */
	VEC(struct object *) objects; /* by index */
	struct table by_identity;
	struct arena arena;
};

/* `pool` may be NULL, and must outlive the catalog. */
MUST_CHECK struct error *catalog_create(const struct search_options *options,
					const struct notifier *notifier, struct pool *pool,
					struct catalog **catalog);
void catalog_destroy(struct catalog *catalog);
DEFINE_AUTO(catalog_destroy, struct catalog)

/* Find or add a system or an object. Adding an object copies the identity and touches no file. */
MUST_CHECK struct error *catalog_system(struct catalog *catalog, int32_t guest_pid,
					struct system **system);
MUST_CHECK struct error *catalog_object(struct system *system, const struct identity *identity,
					struct object **object);

/* Returns the interposer if it is a substitute, which replaces every search, and otherwise NULL. */
static inline const struct interposer *catalog_substitute(const struct catalog *catalog)
{
	const struct interposer *interposer = catalog->options.interposer;

	return interposer && interposer->is_substitute ? interposer : NULL;
}

static inline struct store_lease *object_lease(const struct object *object)
{
	return &object->system->catalog->lease;
}

/* Whether --guestmount holds a root for this guest. */
bool catalog_has_guest_root(const struct catalog *catalog, int32_t guest_pid);
