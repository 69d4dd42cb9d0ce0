/* Answers for objects from an archive's facts. It is immutable once open. */
#pragma once

#include "object/kernel/layout.h"
#include "object/object.h"

struct memo;

/* `bytes` must outlive it. `name` is for errors. */
MUST_CHECK struct error *memo_open(struct bytes bytes, const char *name, struct memo **memo);
void memo_close(struct memo *memo);
DEFINE_AUTO(memo_close, struct memo)

/* Every object of a catalog that has a memo. */
extern const struct object_ops memo_object_ops;

/* `path` came from the object's lines. NULL if the line was not kept, or there is no memo. */
const char *memo_source_line(struct object *object, const char *path, uint32_t number);
/* Why that file was not shown at home, or NULL. */
const char *memo_source_withheld(struct object *object, const char *path);

bool memo_has_kernel(const struct memo *memo, int32_t guest_pid);
/* The maps that a guest had at home. */
MUST_CHECK struct error *memo_read_layout(const struct memo *memo, int32_t guest_pid,
					  struct kernel_layout *layout);
