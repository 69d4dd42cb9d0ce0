/* Reads a live process's memory, such as code of its own, to compare that with a file's. */
#pragma once

#include "base/file.h"
#include "base/proc_maps.h"

/* A zeroed struct is closed. */
struct process_memory {
	struct file bytes; /* /proc/PID/mem; closed if there is nothing to compare */
	/* The maps of files next below and above the memory. An inode of 0 means none. */
	struct proc_map neighbours[2];
	struct contents maps; /* holds the neighbours' paths */
};

enum memory_match {
	MEMORY_UNREADABLE,
	MEMORY_DIFFERS,
	MEMORY_EQUALS,
};

/*
 * Opens a process's memory, if it may be read and `address` is in executable memory that no lasting
 * file backs. Anything else is no error, and leaves `bytes` closed.
 */
MUST_CHECK struct error *process_memory_open(int32_t pid, struct runtime_addr address,
					     struct process_memory *memory);
void process_memory_close(struct process_memory *memory);

enum memory_match process_memory_compare(const struct process_memory *memory,
					 struct runtime_addr address, struct bytes expected);

/* Opens all of a process's memory for process_memory_read_words(). Returns -1 if it may not. */
int process_memory_fd(int32_t pid);
/* Returns how many words it has read, which may be fewer where a map ends. */
size_t process_memory_read_words(int fd, uint64_t address, uint64_t *words, size_t count);
