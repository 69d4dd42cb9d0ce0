#include "object/identity.h"

#include "base/hash.h"

const struct build_id *identity_trusted_id(const struct identity *identity)
{
	static const struct build_id none;

	return identity->build_id_is_doubtful ? &none : &identity->build_id;
}

uint64_t identity_hash(const struct identity *identity, int32_t guest_pid)
{
	uint64_t hash = hash_add(hash_string(identity->path), (uint32_t)guest_pid);

	hash = hash_add(hash, hash_bytes(&identity->build_id, sizeof(identity->build_id)));
	if (object_kind_is_in_kernel(identity->kind))
		return hash_add(hash_add(hash, identity->reference_address.value),
				hash_bytes(&identity->mapping, sizeof(identity->mapping)));
	if (identity_checksum(identity))
		return hash_add(hash, identity_checksum(identity));
	if (identity->kind == OBJECT_FILE || identity->kind == OBJECT_ZIP)
		return hash_add(hash_add(hash, identity->inode),
				(uint64_t)identity->major << 32 | identity->minor);
	if (identity->kind == OBJECT_MOVED_TEXT)
		return hash_add(hash_add(hash, (uint32_t)identity->pid),
				identity->mapped_at + identity->mapping.start.value);
	if (identity->kind == OBJECT_JIT)
		return hash_add(hash_add(hash, (uint32_t)identity->pid), identity->program_start);
	return hash;
}

bool identity_equal(const struct identity *a, const struct identity *b)
{
	if (a->kind != b->kind || !streq(a->path, b->path) ||
	    memcmp(&a->build_id, &b->build_id, sizeof(a->build_id)) != 0)
		return false;

	switch (a->kind) {
	case OBJECT_FILE:
	case OBJECT_ZIP:
		if (identity_checksum(a) || identity_checksum(b))
			return identity_checksum(a) == identity_checksum(b);
		/* Maps that were read from /proc have no generation. */
		return a->inode == b->inode && a->major == b->major && a->minor == b->minor &&
		       (a->inode_generation == b->inode_generation || !a->inode_generation ||
			!b->inode_generation);
	case OBJECT_VDSO:
		return a->is_32_bit == b->is_32_bit;
	case OBJECT_JIT:
		return a->pid == b->pid && a->program_start == b->program_start;
	case OBJECT_MOVED_TEXT:
		return a->pid == b->pid && a->mapped_at == b->mapped_at &&
		       memcmp(&a->mapping, &b->mapping, sizeof(a->mapping)) == 0;
	case OBJECT_DATA:
		return true;
	case OBJECT_KERNEL:
	case OBJECT_MODULE:
	case OBJECT_KSYMBOL:
		return memcmp(&a->mapping, &b->mapping, sizeof(a->mapping)) == 0 &&
		       a->reference_address.value == b->reference_address.value;
	}
	return false;
}

struct error *identity_copy(struct identity *copy, const struct identity *identity,
			    struct arena *arena)
{
	struct bytes code = identity->recorded_code, lines = identity->recorded_lines;

	*copy = *identity;
	copy->path = TRY_ALLOC(arena_strdup(arena, identity->path));
	if (identity->listed_path)
		copy->listed_path = TRY_ALLOC(arena_strdup(arena, identity->listed_path));
	if (identity->reference_symbol)
		copy->reference_symbol = TRY_ALLOC(arena_strdup(arena, identity->reference_symbol));
	if (code.size)
		copy->recorded_code.data = TRY_ALLOC(arena_copy(arena, code.data, code.size));
	if (lines.size)
		copy->recorded_lines.data = TRY_ALLOC(arena_copy(arena, lines.data, lines.size));
	return NULL;
}
