/*
 * The unwind rules of a JIT object. Code at one address changes over time, so a rule belongs to a
 * place with its version. Where no log gives a rule, the unwinder follows frame pointers.
 */
#pragma once

#include "object/object.h"

/* The `unwind_rule_at` operation of a JIT object. */
MUST_CHECK struct error *jit_rule_at(struct object *object, struct place place,
				     const struct unwind_rule **rule);

/* False if no place of a JIT object can have a rule, which spares the search for its version. */
MUST_CHECK struct error *jit_object_may_have_rules(struct object *object, bool *answer);

/*
 * Whether a log has yet to describe the place, and may then give it a rule: runtimes buffer their
 * logs. It is false without a log, for a log that has shown that it gives no rules, and for any
 * other kind of object. The place's version is from object_version(). Not for an archive's objects.
 */
MUST_CHECK struct error *jit_object_awaits_rule(struct object *object, struct place place,
						bool *awaits);
