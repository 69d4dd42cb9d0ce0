#include "object/jit/jit_rules.h"

#include "format/jit/jit_frames.h"
#include "object/catalog.h"
#include "object/jit/jit_place.h"

struct placed_rule {
	struct place place;
	const struct unwind_rule *rule; /* NULL if the place has none */
};

/* Several candidates give a rule only if they are trampolines of one extent, which are all alike.
 */
static bool compile_rule(const struct jit_place *found, struct runtime_addr address,
			 enum arch machine, struct jit_rule *rule)
{
	const struct jit_candidates *first = found->levels;
	const struct jit_code *code = &first->log->history.codes.items[first->codes.first];
	enum arch arch = first->log->arch ?: machine;
	uint64_t offset = address.value - code->start.value;
	size_t compared = 0;

	if (jit_place_is_certain(found) && code->details &&
	    jitdump_rule_at(code->details, arch, offset, rule))
		return true;
	for (const struct jit_candidates *each = first; each < first + found->count; each++) {
		const struct code_history *history = &each->log->history;

		for (struct code_range left = each->codes; !code_range_is_empty(left);
		     left = code_history_rest_over(history, address, left)) {
			const struct jit_code *other = &history->codes.items[left.first];

			if (other->start.value != code->start.value || other->size != code->size ||
			    !has_python_name(other) || ++compared > MOST_CODES_COMPARED)
				return false;
		}
	}
	return python_trampoline_rule_at(code, arch, offset, rule);
}

/* Threads that compile one place at once add it twice, which does no harm. */
static struct error *add_rule(struct object *object, struct place place, uint64_t key,
			      const struct unwind_rule **result)
{
	struct runtime_addr address = RUNTIME_ADDR(place.offset.value);
	struct jit_object *jit = object->state;
	struct placed_rule placed = { place };
	struct jit_rule compiled;
	struct jit_place found;

	TRY(jit_place_of(object, address, place.version, &found));

	bool has_rule =
		found.count && compile_rule(&found, address, object->system->arch, &compiled);

	LOCK(&jit->lock);
	if (has_rule) {
		compiled.rule.saved =
			TRY_ALLOC(arena_copy(&jit->arena, compiled.saved,
					     compiled.rule.saved_count * sizeof(*compiled.saved)));
		placed.rule =
			TRY_ALLOC(arena_copy(&jit->arena, &compiled.rule, sizeof(compiled.rule)));
	}
	*result = placed.rule;
	return shared_table_add(&jit->rules, key,
				TRY_ALLOC(arena_copy(&jit->arena, &placed, sizeof(placed))));
}

struct error *jit_rule_at(struct object *object, struct place place,
			  const struct unwind_rule **rule)
{
	const struct jit_object *jit = object->state;
	uint64_t key = hash_add(place.offset.value, place.version);
	const struct placed_rule *known;

	if (!place.version)
		return NULL;
	shared_table_for_each_match(known, &jit->rules, key) {
		if (known->place.offset.value == place.offset.value &&
		    known->place.version == place.version) {
			*rule = known->rule;
			return NULL;
		}
	}
	return add_rule(object, place, key, rule);
}

static struct error *own_logs_may_give_rules(struct object *object, bool *answer)
{
	bool has_seen_dump = false;

	for (enum log_source source = 0; source < LOG_SOURCE_COUNT && !*answer; source++) {
		const struct jit_log *log;

		TRY(jit_log_of(object, source, &log));
		if (!log || !log->history.codes.count)
			continue;
		has_seen_dump |= log->kind == LOG_JITDUMP;
		*answer |= log->gives_rules;
	}
	*answer |= object->jit->dump_path && !has_seen_dump;
	return NULL;
}

static struct error *logs_may_give_rules(struct object *object, bool *answer)
{
	*answer = false;
	for (size_t i = 0; object && !*answer && i <= MAX_ANCESTORS;
	     i++, object = object->jit->parent)
		TRY(own_logs_may_give_rules(object, answer));
	return NULL;
}

struct error *jit_object_may_have_rules(struct object *object, bool *answer)
{
	/* An archive has no logs to ask, and those of a pipe or a live source may yet appear. */
	*answer = catalog_substitute(object->system->catalog) || !object->jit->store->source;
	return *answer ? NULL : logs_may_give_rules(object, answer);
}

struct error *jit_object_awaits_rule(struct object *object, struct place place, bool *awaits)
{
	struct jit_place found;

	*awaits = false;
	if (!object->jit)
		return NULL;
	TRY(jit_place_of(object, RUNTIME_ADDR(place.offset.value), place.version, &found));
	/* A jitdump overrules what a perf map says of the same address. */
	if (found.count && (found.levels->log->kind == LOG_JITDUMP || !object->jit->dump_path))
		return NULL;
	return logs_may_give_rules(object, awaits);
}
