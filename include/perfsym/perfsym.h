/*
 * libperfsym takes an address to its object, function, source line and code. The addresses come
 * from a recording of Linux perf, or from you: those of a live process, the running kernel or an
 * ELF file. A name is given only on evidence; what is not known is NULL or 0, and is no error.
 *
 * Ownership. Objects are opaque, and each has one function that frees it and accepts NULL. The
 * library copies the strings that you pass. What it passes to a callback is valid during that
 * call. A function that fails leaves its results as they were, and nothing else to free.
 *
 * Text. Every string that the library yields is printable UTF-8. Other bytes appear as \xNN.
 *
 * Threads. There is no global state, so separate objects never interfere. A recording serves one
 * thread at a time. A target and its frames serve any number at once, until it is closed. No
 * function is async-signal-safe. A callback must return: it may not throw or call longjmp().
 *
 * The process is yours. The library never prints, exits, forks or handles a signal, and starts
 * threads, maps files or uses the network only if the options say so.
 *
 * Compatibility. Structs begin with their size and grow only at the end, and enums may gain
 * values. Before reading a member that is newer than the library you may meet, check `size`.
 */
#ifndef PERFSYM_PERFSYM_H
#define PERFSYM_PERFSYM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define PSYM_API __attribute__((visibility("default")))
#define PSYM_MUST_CHECK __attribute__((warn_unused_result))

/* ---- Version ---- */

/* The version of the library in use, as "MAJOR.MINOR.PATCH". */
PSYM_API const char *psym_version(void);

/* ---- Errors ---- */

/* A function that can fail returns NULL, or an error that you must free. */
struct psym_error;

enum psym_error_kind {
	PSYM_ERROR_NO_MEMORY = 1,
	PSYM_ERROR_SYSTEM = 2,	    /* a system call failed */
	PSYM_ERROR_BAD_INPUT = 3,   /* a file is not what it should be */
	PSYM_ERROR_LIMIT = 4,	    /* an input is beyond all real use */
	PSYM_ERROR_NOT_FOUND = 5,   /* something is missing or hidden */
	PSYM_ERROR_UNSUPPORTED = 6, /* beyond this library or this machine */
	PSYM_ERROR_USAGE = 7,	    /* the request itself is wrong */
};

PSYM_API enum psym_error_kind psym_error_code(const struct psym_error *error);

/* The errno of a system call that failed; else 0. */
PSYM_API int psym_error_errno(const struct psym_error *error);

/* One line that names the file and the cause. It lives as long as the error. */
PSYM_API const char *psym_error_message(const struct psym_error *error);

PSYM_API void psym_error_free(struct psym_error *error);

/* ---- Options ---- */

enum psym_flag {
	/* Find files, lines and inlined calls, which takes reading DWARF. */
	PSYM_LINES = 1 << 0,
	/* Leave C++ and Rust names as the linker has them. */
	PSYM_MANGLED = 1 << 1,
	/* Ask the servers of $DEBUGINFOD_URLS for missing files. */
	PSYM_DEBUGINFOD = 1 << 2,
	/* Map files. It is faster, but one that shrinks raises SIGBUS. */
	PSYM_MAP_FILES = 1 << 3,
};

/*
 * Zero is every member's default, and a NULL pointer stands for all the defaults. A library takes
 * the members that an older caller lacks as zero. It refuses a newer caller only if a member or a
 * flag that it does not know is set, with PSYM_ERROR_UNSUPPORTED.
 */
struct psym_options {
	size_t size;
	uint32_t flags;	  /* enum psym_flag */
	uint32_t threads; /* how many it may start, to load large tables */

	/* Is told of damage, lost samples and doubts, on any thread in use. */
	void (*warn)(void *context, const char *message);
	void *warn_context;

	/* Where to look, as with the command's flags of the same names. */
	const char *root, *symfs, *buildid_dir;
	const char *vmlinux, *kallsyms, *kcore, *module_dir;
	const char *guestmount, *guestvmlinux, *guestkallsyms, *guestmodules;

	/* Which samples a recording gives, as with --event, --span, --filter and --weight-by. */
	const char *event, *span, *filter, *weight_by;

	/* Keys of `report --sort`, such as "caller,errno", to read from each sample. */
	const char *labels;

	/* Filters, as with --comms, --pid, --tid, --cpu, --dsos, --symbols and --time. */
	const char *comms, *pids, *tids, *cpus, *dsos, *symbols, *time;
	/* Patterns for stacks, as with --focus, --ignore and --hide. */
	const char *focus, *ignore, *hide;
};

/* Returns the default options. Start from them, and set what you need. */
static inline struct psym_options psym_default_options(void)
{
	struct psym_options options;

	memset(&options, 0, sizeof(options));
	options.size = sizeof(options);
	return options;
}

/* ---- Frames ---- */

enum psym_mode {
	PSYM_MODE_UNKNOWN = 0,
	PSYM_MODE_KERNEL = 1,
	PSYM_MODE_USER = 2,
	PSYM_MODE_HYPERVISOR = 3,
	PSYM_MODE_GUEST_KERNEL = 4,
	PSYM_MODE_GUEST_USER = 5,
};

/*
 * What is known about an address. Frames form a list, innermost first. With PSYM_LINES, each call
 * that was inlined at an address has a frame before that of the function which holds the code; it
 * differs only in `function`, `file`, `line` and `is_inlined`.
 *
 * Only the library makes frames: a copy of one may be read, but not passed back.
 */
struct psym_frame {
	size_t size;
	const struct psym_frame *caller; /* NULL at the end of the list */

	uint64_t address;      /* as sampled, or as you gave it */
	uint64_t file_offset;  /* in the object; for programs and libraries */
	uint64_t link_address; /* as nm and objdump have it; 0 if not known */
	enum psym_mode mode;

	const char *object;	 /* a path, "[vdso]", ...; NULL if unmapped */
	const uint8_t *build_id; /* the recorded one; NULL if there is none */
	size_t build_id_size;

	const char *function;	/* or a variable's name; NULL if not known */
	uint64_t symbol_offset; /* from the symbol that holds the address */
	uint64_t symbol_size;	/* 0 if not known */

	const char *file; /* NULL if not known */
	uint32_t line;	  /* 0 if not known */
	bool is_inlined;  /* into its caller */
};

/* ---- Recordings ---- */

struct psym_recording;

/* What a thread was doing, in a sample of offcpu-time or wall-time. */
enum psym_state {
	PSYM_STATE_NONE = 0, /* the sample is of another event */
	PSYM_STATE_RUNNING = 1,
	PSYM_STATE_RUNNABLE = 2, /* waiting for a CPU */
	PSYM_STATE_SLEEPING = 3,
	PSYM_STATE_UNINTERRUPTIBLE = 4,
	PSYM_STATE_STOPPED = 5,
	PSYM_STATE_BLOCKED = 6, /* in one of the three states above */
	PSYM_STATE_OFF_CPU = 7, /* blocked or runnable */
	PSYM_STATE_IDLE = 8,
};

/*
 * A wait or another span is a sample too: its time is when it began, and its period how long it
 * took. It comes when it has ended, and so after samples with later times.
 *
 * Callers have the addresses that `perf script` prints: the return address, less one if it was
 * found by DWARF unwinding. Either way, their names and lines are those of the call.
 *
 * Only the library makes samples: a copy of one may be read, but not passed back.
 */
struct psym_sample {
	size_t size;
	const char *event; /* as perf names it */
	const char *comm;
	uint64_t time; /* nanoseconds; 0 if not recorded */
	uint64_t period;
	int32_t pid, tid, cpu; /* -1 if not recorded */

	bool stack_is_cut;		/* unwinding failed, or frame pointers were lacking */
	const struct psym_frame *frame; /* sampled, or the first that `hide` left; never NULL */
	const struct psym_frame *stack; /* the call chain; NULL if none */

	enum psym_state state;
	int32_t waker_tid; /* of the thread that ended a wait, or -1 */
	const char *waker; /* its comm, "[interrupt]" or "[softirq]"; NULL if not known */

	/* One for each name in the options' `labels`, or for each field of EVENT.* */
	size_t label_count;
	const char *const *label_keys; /* in full, and the same for all samples */
	const char *const *labels;     /* as `report` prints them; each is NULL if not known */
};

/* Opens a perf.data file, folder or pipe, or a perfsym archive. "-" is standard input. */
PSYM_API PSYM_MUST_CHECK struct psym_error *psym_recording_open(const char *path,
								const struct psym_options *options,
								struct psym_recording **recording);

/*
 * Calls `visit` on this thread with each sample in time order, until it returns false. A recording
 * can be read once. Damage after its header is a warning: what is whole is still visited.
 *
 * The strings of samples and their frames stay valid until the recording is closed, but labels and
 * fields only until `visit` returns.
 */
PSYM_API PSYM_MUST_CHECK struct psym_error *
psym_recording_each_sample(struct psym_recording *recording,
			   bool (*visit)(void *context, const struct psym_sample *sample),
			   void *context);

PSYM_API void psym_recording_close(struct psym_recording *recording);

/* ---- Fields ---- */

enum psym_field_kind {
	PSYM_FIELD_INTEGER = 0, /* also a pointer or an enum */
	PSYM_FIELD_STRING = 1,
	PSYM_FIELD_ARRAY = 2, /* of integers; what has an unknown type is an array of bytes */
};

/*
 * A field of a tracepoint, as it was recorded. A span has the fields of the tracepoint that began
 * it, and then those of the one that ended it, which for a wait is the wake-up. A field that was
 * not recorded whole is left out.
 *
 * A field and all that it points at are valid until the visit of its sample returns. If fields
 * cannot be read, as when memory runs out, there are none, and psym_recording_each_sample() fails
 * after that visit. Only the library makes fields: a copy of one may be read, but not passed back.
 */
struct psym_field {
	size_t size;
	const char *event; /* the tracepoint */
	const char *name;
	enum psym_field_kind kind;
	bool is_signed; /* then cast its integers to int64_t */
	bool is_common; /* to all tracepoints, as common_pid is */
	bool is_of_end; /* of a span */

	uint64_t integer;     /* 0 unless it is an integer */
	const char *string;   /* NULL unless it is a string */
	size_t element_count; /* see psym_field_element() */

	const uint8_t *bytes; /* unaligned, and in the byte order of the recording */
	size_t byte_count;
};

/*
 * Returns a sample's first field of that name, or NULL. A name such as "sys_exit.id" or
 * "raw_syscalls:sys_exit.id" means only that tracepoint's.
 */
PSYM_API const struct psym_field *psym_sample_field(const struct psym_sample *sample,
						    const char *name);

/* Calls `visit` with each field of a sample, in the order of its format, until it returns false. */
PSYM_API void psym_sample_each_field(const struct psym_sample *sample,
				     bool (*visit)(void *context, const struct psym_field *field),
				     void *context);

/* Returns an integer of an array, in this machine's byte order; 0 from `element_count` on. */
PSYM_API uint64_t psym_field_element(const struct psym_field *field, size_t index);

/* ---- Targets ---- */

/* Something to look addresses up in. Its maps are read when it is opened, and files as needed. */
struct psym_target;

/*
 * Opens a process of this machine, and the kernel as far as you may see it. The target takes
 * runtime addresses.
 */
PSYM_API PSYM_MUST_CHECK struct psym_error *
psym_target_open_process(int32_t pid, const struct psym_options *options,
			 struct psym_target **target);

/*
 * Opens the running kernel, or that of the options' `root` or `kallsyms`, with its modules. The
 * target takes runtime addresses. Fails with PSYM_ERROR_NOT_FOUND if kernel.kptr_restrict hides
 * them.
 */
PSYM_API PSYM_MUST_CHECK struct psym_error *
psym_target_open_kernel(const struct psym_options *options, struct psym_target **target);

/*
 * Opens a program, library, vmlinux or module that is not loaded. The target takes link addresses.
 */
PSYM_API PSYM_MUST_CHECK struct psym_error *
psym_target_open_file(const char *path, const struct psym_options *options,
		      struct psym_target **target);

/*
 * Yields at least one frame, whatever the address. For the line of a call, pass its return address
 * less one. Free the list with psym_frames_free(), and use it only while the target is open.
 */
PSYM_API PSYM_MUST_CHECK struct psym_error *
psym_target_resolve(struct psym_target *target, uint64_t address, struct psym_frame **frames);

PSYM_API void psym_frames_free(struct psym_frame *frames);

/*
 * Finds the symbols with a name, mangled or not. Sets `count` to how many there are, and stores
 * the first `capacity` addresses. A process's own symbols hide the kernel's. It reads every symbol.
 */
PSYM_API PSYM_MUST_CHECK struct psym_error *psym_target_find(struct psym_target *target,
							     const char *name, uint64_t *addresses,
							     size_t capacity, size_t *count);

PSYM_API void psym_target_close(struct psym_target *target);

/* ---- Code ---- */

/*
 * Reads up to `size` bytes of a frame's object, and sets `count` to how many there were: 0 if no
 * trusted source has them. `address` is the frame's own, or another in its symbol.
 *
 * The bytes come from the object's file or jitdump, the recording or kcore, never from a process's
 * memory. The kernel's have the patches that were recorded before the sample.
 */
PSYM_API PSYM_MUST_CHECK struct psym_error *psym_frame_read_code(const struct psym_frame *frame,
								 uint64_t address, void *buffer,
								 size_t size, size_t *count);

struct psym_instruction {
	size_t size;
	uint64_t address;
	const uint8_t *bytes;
	size_t length;
	const char *text; /* as objdump spells it, without names */
	uint64_t target;  /* of a direct jump or call, or pc-relative data */
	bool has_target;
	bool is_decoded; /* else `text` only shows the bytes */
};

/*
 * Calls `visit` with each instruction that begins in the `size` bytes at `address`, until it
 * returns false or the code ends. `address` is as for psym_frame_read_code(). Fails with
 * PSYM_ERROR_NOT_FOUND if there is no code at all, and with PSYM_ERROR_UNSUPPORTED if the code is
 * not x86's and LLVM is not installed.
 */
PSYM_API PSYM_MUST_CHECK struct psym_error *
psym_frame_disassemble(const struct psym_frame *frame, uint64_t address, uint64_t size,
		       bool (*visit)(void *context, const struct psym_instruction *instruction),
		       void *context);

/* ---- Verdicts ---- */

enum psym_verdict {
	PSYM_VERDICT_NOT_FOUND = 0,
	PSYM_VERDICT_REJECTED = 1,   /* evidence shows that it is another build */
	PSYM_VERDICT_UNVERIFIED = 2, /* nothing speaks for or against it */
	PSYM_VERDICT_VERIFIED = 3,   /* its build-id is the recorded one */
};

enum psym_use {
	PSYM_USE_SYMBOLS = 1 << 0,
	PSYM_USE_LINES = 1 << 1,
	PSYM_USE_UNWINDING = 1 << 2,
	PSYM_USE_CODE = 1 << 3,
};

/* A file that might speak for an object. The wording of `reason` and `remedy` may change. */
struct psym_source {
	size_t size;
	const char *kind; /* "file", "debug file", "vmlinux", "kallsyms", ... */
	const char *path;
	enum psym_verdict verdict;
	uint32_t used_for; /* enum psym_use */
	const char *reason;
	const char *remedy; /* what the user could do, or NULL */
};

/*
 * Calls `visit` with each source that has been tried for a frame's object, until it returns false.
 * These are what `perfsym why` prints. Sources of lines and code are tried when first needed.
 */
PSYM_API PSYM_MUST_CHECK struct psym_error *
psym_frame_each_source(const struct psym_frame *frame,
		       bool (*visit)(void *context, const struct psym_source *source),
		       void *context);

#ifdef __cplusplus
}
#endif

#endif
