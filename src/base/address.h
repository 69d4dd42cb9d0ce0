/*
 * Three kinds of address are three types, and this file alone converts between them:
 *
 *   runtime address  --(mapping)-->  file offset  --(segment)-->  link address
 *
 * A mapping comes from the recording, a segment from the object. The kernel, its modules and JIT
 * code are not mapped from a file: their "file offset" is whatever their mapping yields, and
 * their segments are made to match.
 */
#pragma once

#include "base/macros.h"

/* A virtual address as the CPU saw it, in a process or in the kernel. */
struct runtime_addr {
	uint64_t value;
};

/* An offset in an object's file, which does not depend on where the object was loaded. */
struct file_offset {
	uint64_t value;
};

/* The address that the linker assigned, as nm, objdump and DWARF show it. */
struct link_addr {
	uint64_t value;
};

/* Both ends are included. */
struct link_span {
	struct link_addr first, last;
};

#define RUNTIME_ADDR(number) ((struct runtime_addr){ number })
#define FILE_OFFSET(number) ((struct file_offset){ number })
#define LINK_ADDR(number) ((struct link_addr){ number })

/* A range of a file that was mapped at a runtime address, as in an MMAP record. */
struct mapping {
	struct runtime_addr start;
	struct file_offset offset;
	uint64_t size;
};

/* A range of a file that was linked at an address, as in a PT_LOAD program header. */
struct segment {
	struct file_offset offset;
	struct link_addr start;
	uint64_t size;
};

static inline bool mapping_has_address(const struct mapping *mapping, struct runtime_addr address)
{
	return address.value - mapping->start.value < mapping->size;
}

static inline bool segment_has_offset(const struct segment *segment, struct file_offset offset)
{
	return offset.value - segment->offset.value < segment->size;
}

static inline bool segment_has_address(const struct segment *segment, struct link_addr address)
{
	return address.value - segment->start.value < segment->size;
}

/* The conversions wrap around, so they also serve addresses just outside the range. */

static inline struct file_offset runtime_to_offset(const struct mapping *mapping,
						   struct runtime_addr address)
{
	return FILE_OFFSET(address.value - mapping->start.value + mapping->offset.value);
}

static inline struct runtime_addr offset_to_runtime(const struct mapping *mapping,
						    struct file_offset offset)
{
	return RUNTIME_ADDR(offset.value - mapping->offset.value + mapping->start.value);
}

static inline struct link_addr offset_to_link(const struct segment *segment,
					      struct file_offset offset)
{
	return LINK_ADDR(offset.value - segment->offset.value + segment->start.value);
}

static inline struct file_offset link_to_offset(const struct segment *segment,
						struct link_addr address)
{
	return FILE_OFFSET(address.value - segment->start.value + segment->offset.value);
}
