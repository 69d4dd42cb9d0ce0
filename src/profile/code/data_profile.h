/* A profile's samples by the type and the field that they are charged to. */
#pragma once

#include "profile/code/function_samples.h"

struct sampled_type {
	const struct data_type *type;
	const struct function
		*function;     /* the first that accessed it, for the name of its object */
	struct weight *totals; /* by event index */
	double percent;	       /* its largest share of any event's period */
	size_t number;	       /* in the order of first samples */
	struct table fields;   /* the weights of each, by field_key() */
};

/* It starts zeroed. */
struct data_profile {
	VEC(struct sampled_type *) types;	  /* hottest first */
	struct weight *by_kind[ACCESS_TYPED + 1]; /* each by event index */
	struct table by_key;
	struct arena arena;
};

/*
 * Counts the samples of some of a profile's functions, which may not have one twice. Free `data`
 * even after a failure.
 */
MUST_CHECK struct error *data_profile_collect(const struct profile *profile,
					      const struct sampled_function *const *functions,
					      size_t count, struct data_profile *data);
void data_profile_free(struct data_profile *data);

/*
 * Identifies a member of what `outer` identifies, which is 0 for the type itself. All elements of
 * an array count as one.
 */
static inline uint64_t field_key(uint64_t outer, const struct type_member *member)
{
	return hash_add(hash_add(outer, member->bit_offset),
			hash_add(member->type->signature, hash_string(member->name ?: "")));
}
