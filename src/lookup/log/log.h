/* What a batch of a log's lines says, before any file is consulted. */
#pragma once

#include "base/arena.h"
#include "base/build_id.h"
#include "disasm/effect.h"
#include "format/kernel/version.h"
#include "lookup/query.h"

/* A log names each kernel once, so equal ones are the same object. */
struct logged_kernel {
	struct kernel_version version;
	struct build_id build_id;
};

enum frame_form {
	FORM_OOPS,     /* vfs_write+0xf8/0x450 */
	FORM_UNSIZED,  /* vfs_write+248, as bpftrace prints it */
	FORM_FUNCTION, /* vfs_write, as ftrace prints it */
	FORM_NAMELESS, /* 0xffffffffc0a5e000 */

	/* For these, the query's module is the path of a program or library. */
	FORM_SEGFAULT,	/* in libx.so[7f3a4c000000+1000]; the address counts from the map's start */
	FORM_BACKTRACE, /* ./prog(+0x1234)[0x55d0c0a01234] */
	FORM_SANITIZER, /* (./prog+0x1234) */
};

static inline bool form_is_of_program(enum frame_form form)
{
	return form >= FORM_SEGFAULT;
}

struct log_frame {
	struct query query;
	enum frame_form form;
	bool is_guess;	    /* it may be any text, so it is a frame only if it is found */
	bool is_unreliable; /* the kernel marked it with ? */
	bool is_innermost;  /* of a tracer's stack, so it may be one byte past a kprobe */

	/* For FORM_SEGFAULT. Older kernels do not give the offset. */
	uint64_t map_size, file_offset;
	bool has_file_offset;

	const struct logged_kernel *kernel; /* NULL if the log names none */
	uint64_t boot, report;		    /* numbers from one sequence, which tell them apart */
};

enum {
	LOGGED_CODE_SIZE = 64
};

/* What a report says of the place where a CPU stopped. */
struct cpu_state {
	enum arch arch;
	size_t frame;	       /* of the program counter, counting from 1; 0 for none */
	uint64_t line, caller; /* where it begins, and the task or CPU that printed it; or 0 */
	bool is_mixed;	       /* another CPU printed its registers at the same time */
	uint64_t registers[LAST_GENERAL_REGISTER + 1];
	uint64_t known_registers; /* REGISTER_BIT() of each */

	bool has_code_line;
	uint8_t code[LOGGED_CODE_SIZE];
	size_t code_size, marked; /* the size is 0 if the kernel could not read the code */
};

/* One line, or the lines that it was wrapped into. */
struct log_entry {
	struct slice raw, line_end;
	struct slice
		text;	 /* unwrapped and without colours; empty if it is too long to be a log's */
	uint64_t number; /* of its first line, from 1 */

	size_t first_frame, frame_count;
	size_t state;  /* for a Code: line, counting from 1; else 0 */
	size_t column; /* where its first frame or its code begins */
};

/* It borrows from the lines. A zeroed struct is empty. */
struct log_batch {
	VEC(struct log_entry) entries;
	VEC(struct log_frame) frames;
	VEC(struct cpu_state) states;
	struct arena arena;
};
