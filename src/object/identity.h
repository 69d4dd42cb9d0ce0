/* An identity is what a recording says about an object, and tells objects apart. */
#pragma once

#include <time.h>

#include "base/address.h"
#include "base/arena.h"
#include "base/build_id.h"
#include "base/error.h"
#include "format/elf/checksum.h"

/* Archives store these values, so none may change. */
enum object_kind {
	OBJECT_FILE = 0,    /* a user program or library */
	OBJECT_VDSO = 1,    /* [vdso] */
	OBJECT_JIT = 2,	    /* anonymous executable memory; offsets are runtime addresses */
	OBJECT_DATA = 3,    /* [heap], [stack] and other memory that has no symbols */
	OBJECT_KERNEL = 4,  /* offsets are runtime addresses */
	OBJECT_MODULE = 5,  /* one load of a module; offsets count from its recorded start */
	OBJECT_KSYMBOL = 6, /* one life of a BPF program or trampoline; offsets as for a module */
	OBJECT_MOVED_TEXT = 7, /* anonymous memory that may hold a file's code; see moved_text.h */
	OBJECT_ZIP = 8,	       /* a mapped file as a zip, whose symbols are the libraries in it */
};

static inline bool object_kind_is_in_kernel(enum object_kind kind)
{
	switch (kind) {
	case OBJECT_KERNEL:
	case OBJECT_MODULE:
	case OBJECT_KSYMBOL:
		return true;
	case OBJECT_FILE:
	case OBJECT_VDSO:
	case OBJECT_JIT:
	case OBJECT_DATA:
	case OBJECT_MOVED_TEXT:
	case OBJECT_ZIP:
		break;
	}
	return false;
}

/* Whatever was not recorded is zero. A kind's name in a comment marks members that only it uses. */
struct identity {
	enum object_kind kind;
	const char *path; /* as recorded, and untrusted; for a KSYMBOL its name */
	struct build_id build_id;
	bool build_id_is_listed; /* the id is from the header's table, not the map's record */
	/* The id is no evidence, since several modules share it or it may be another file's. */
	bool build_id_is_doubtful;

	/* KERNEL, MODULE: the path that the table of build-ids gives, which perf shows. */
	const char *listed_path;
	/* FILE, ZIP: the device and the inode. */
	uint32_t major, minor;
	uint64_t inode;
	union {
		uint64_t inode_generation;
		/* JIT: the time of the fork or exec, which tells apart programs of one pid. */
		uint64_t program_start;
		uint64_t mapped_at; /* MOVED_TEXT: the time of its map */
	};
	struct timespec mapped_by; /* its first map was made no later than this */
	bool mapping_is_code;
	/* VDSO: whether the process is a 32-bit one. */
	bool is_32_bit;

	/*
	 * Where the object was first mapped, and by whom. `mapping` tells kernel objects apart,
	 * `pid` JIT objects, and both moved text. For a FILE they only lead to /proc/PID.
	 */
	int32_t pid;
	struct mapping mapping;

	/* KERNEL: a symbol ("_text", "_stext") and where it was, which gives the KASLR slide. */
	const char *reference_symbol;
	struct runtime_addr reference_address;

	struct bytes recorded_code;  /* KSYMBOL */
	struct bytes recorded_lines; /* KSYMBOL: as from bpf_code_put_lines() */
};

/* Returns the recorded build-id, or an empty one if it is doubtful. */
const struct build_id *identity_trusted_id(const struct identity *identity);

/* Compares only an inode's low 32 bits, since overlayfs may put its layer in the high ones. */
static inline bool identity_has_inode(const struct identity *identity, uint64_t inode)
{
	return (uint32_t)identity->inode == (uint32_t)inode;
}

/* Returns the checksum that `perfsym record` stored for a file without a build-id, or 0. */
static inline uint64_t identity_checksum(const struct identity *identity)
{
	return is_checksum(identity->inode_generation) ? identity->inode_generation : 0;
}

/* `perf inject --jit` makes up a generation of 1 for the files that it writes afterwards. */
static inline bool identity_is_injected(const struct identity *identity)
{
	return identity->inode_generation == 1;
}

/* Whether the inode generation is a real one, which only the kernel's own records have. */
static inline bool identity_has_generation(const struct identity *identity)
{
	return identity->inode_generation && !identity_is_injected(identity) &&
	       !identity_checksum(identity);
}

/* Hashes an identity within one system: the host, or the guest that `guest_pid` runs. */
uint64_t identity_hash(const struct identity *identity, int32_t guest_pid);
bool identity_equal(const struct identity *a, const struct identity *b);

MUST_CHECK struct error *identity_copy(struct identity *copy, const struct identity *identity,
				       struct arena *arena);
