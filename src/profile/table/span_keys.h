/* The functions behind the sort keys of spans, which the table in keys.c lists. */
#pragma once

#include "profile/table/key.h"
#include "session/blame.h"

/* The names of system calls that one worker has looked up. A zeroed one is empty. */
struct syscall_names {
	struct table by_number;
};

void syscall_names_free(struct syscall_names *names);

key_reader read_caller, read_waker, read_waker_comm;
key_reader read_lock, read_lock_type, read_lock_class, read_syscall, read_errno, read_device;

/* The rank of a value of the key `lock` gives the lock's address. */
static inline uint64_t lock_address(const struct key_value *value)
{
	return (uint64_t)value->rank;
}
