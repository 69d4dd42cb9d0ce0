/* Names the build of a program or module, to tell apart dsos that share a path. */
#pragma once

#include "base/hash.h"
#include "resolve/frame.h"

/*
 * A build-id in hex: the recorded one, or that of the file that was accepted. Without one it is
 * "noid-" and a hash of what the recording says about the file. Empty for other kinds of object.
 */
struct build_name {
	char text[2 * BUILD_ID_RECORDED_MAX + 1];
};

/* A number that tells kernels apart, and is the same for every boot of one. */
static inline uint64_t kernel_build_key(const struct identity *kernel)
{
	return hash_add(hash_bytes(kernel->build_id.bytes, kernel->build_id.size),
			kernel->mapping.size);
}

static inline bool object_has_builds(const struct object *object)
{
	return object->identity.kind == OBJECT_FILE || object->identity.kind == OBJECT_MODULE;
}

/* The object must have been asked for a symbol, so that its sources have been judged. */
struct build_name object_build_name(struct object *object);

/* Whether `given` is `name`, an @ and the start of the name of the object's build. */
bool is_name_in_build(const char *given, const char *name, struct object *object);

/* Copies an object's identity so that the copy has the same build name without any verdicts. */
MUST_CHECK struct error *object_copy_identity(struct object *object, struct arena *arena,
					      struct identity *copy);

/* Whether `name` is the function's as views show it, as the linker has it, or as NAME@BUILD. */
bool function_is_called(const struct function *function, const char *name);
