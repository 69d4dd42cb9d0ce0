/*
 * Frames and functions, interned: each distinct place is resolved, demangled and cleaned once,
 * and equal ones are the same pointer. They are immutable and live as long as their session.
 * All their strings are printable.
 *
 * `id`s are dense, so they can index side tables. They depend on the threads' timing, so they
 * must never decide an order or reach the output.
 */
#pragma once

#include "machine/thread_context.h"

struct function {
	/* Never NULL. Without a symbol it is the offset, as in 0x00000000000abcde. */
	const char *name;
	struct object *object; /* NULL if no map held the address */
	bool is_named, is_inlined;
	bool is_absent; /* it stands in for the stack of a span that has none */
	bool is_lifted; /* it was inlined, and has taken the place of a function that --hide hid */
	uint32_t id;
	enum cpu_mode mode;
	struct symbol symbol; /* zero if inlined, lifted or unknown; no name if merely stripped */
};

/* Under `merges_addresses` a frame may stand for all of its function, and lies at its start. */
struct frame {
	const struct function *function; /* never NULL; an inlined one for an inlined frame */
	uint32_t id;
	uint16_t inlined_count;
	bool is_named : 1;	    /* a copy of its function's, to save a cache miss */
	bool is_return_address : 1; /* its line is that of the call before it */
	uint8_t matches;	    /* the patterns of the stack filter that it matches */

	/* If asked for: the calls inlined in this physical frame, innermost first. */
	const struct frame *inlined;
	/* The frame of the real function that holds this one: itself, unless it is inlined. */
	const struct frame *physical;
	struct place place;	  /* with no object, the offset is the runtime address */
	struct link_addr link;	  /* the file offset if no segment holds the place */
	uint64_t function_offset; /* from the physical frame's symbol */
	const char *file;	  /* NULL unless lines were asked for and found */
	uint32_t line;
	bool has_link;
	const struct frame *remainder; /* if --hide matches: what that leaves of it, or NULL */
};

struct frame_list {
	VEC(const struct frame *) list;
};

static inline struct object *frame_object(const struct frame *frame)
{
	return frame->function->object;
}

/* How far into its function `place` lies, which must be a place that the frame stands for. */
static inline uint64_t offset_in_function(const struct frame *frame, struct place place)
{
	return frame->function_offset + (place.offset.value - frame->place.offset.value);
}

/* How far into its function the instruction lies that was running: for a caller, the call. */
static inline uint64_t frame_position(const struct frame *frame)
{
	return frame->function_offset - frame->is_return_address;
}

/* Whether an offset in the frame's function can be given. */
static inline bool frame_has_symbol(const struct frame *frame)
{
	return frame->physical->is_named && !frame->physical->function->is_lifted;
}

/* The frame whose file and line are those of the instruction itself. */
static inline const struct frame *frame_innermost(const struct frame *frame)
{
	return frame->inlined_count ? frame->inlined : frame;
}

static inline const char *function_object_name(const struct function *function)
{
	return function->object ? function->object->name : "[unknown]";
}

/* The dso's short name, with the tag of its build if it needs one. */
static inline const char *function_object_short_name(const struct function *function)
{
	const struct object *object = function->object;

	return object ? object->tagged_name ?: object->short_name : "[unknown]";
}

/* The letter that `report` shows: k . H g u or ? */
static inline char mode_letter(enum cpu_mode mode)
{
	return "?k.Hgu"[mode];
}

/* The name that JSON and CSV give a mode, or NULL if it is unknown. */
static inline const char *mode_name(enum cpu_mode mode)
{
	return (const char *[]){
		NULL, "kernel", "user", "hypervisor", "guest kernel", "guest user"
	}[mode];
}

/* Why a stack has no further caller. Recordings store these values, so none may change. */
enum stack_end {
	STACK_RECORDED = 0,	  /* the kernel or the CPU walked it, and gives no reason */
	STACK_COMPLETE = 1,	  /* unwound to the entry point */
	STACK_MAX_DEPTH = 2,	  /* --max-stack */
	STACK_COPY_RAN_OUT = 3,	  /* the copied part of the user stack ended */
	STACK_NO_UNWIND_DATA = 4, /* the last frame's object has no rule for it */
	STACK_NO_FILE = 5, /* the last frame's object has no accepted file, or there is no object */
	STACK_BAD_FRAME =
		6, /* the rule led nowhere: a lost register, or a frame that does not rise */
	STACK_SWITCHED = 7, /* the code changed stacks, and its callers are on the other one */
	STACK_NO_FRAME_POINTER = 8, /* the kernel's walk met code without frame pointers */
	STACK_SIGNAL_STACK =
		9, /* the copy is of a handler's own stack, not of the interrupted one */
	STACK_OUT_OF_REACH = 10, /* no copy can hold the frame: too far, or past a missing page */
	STACK_NO_VECTOR_LENGTH =
		11,	    /* the rule needs arm64's register VG, which was not recorded */
	STACK_IN_EXEC = 12, /* execve() had discarded the user stack */
	STACK_END_COUNT,
};

static inline bool stack_was_cut(enum stack_end end)
{
	return end >= STACK_COPY_RAN_OUT;
}
