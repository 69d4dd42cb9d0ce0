#include "session/warnings.h"

#include <inttypes.h>
#include <stdio.h>

#include "resolve/frame_pointer.h"

enum {
	TOLERATED_CUT_PERCENT = 10,
	MOST_CULPRITS = 3,
};

static void warn_of_forced_sources(const struct catalog *catalog)
{
	vec_for_each(object, &catalog->objects)
		vec_for_each(judged, &(*object)->verdicts.list)
			if (judged->is_forced && judged->used_for)
				notify(catalog->notifier, NOTICE_WARNING,
				       "%s: using %s because of --trust-symbols, although %s",
				       (*object)->short_name, judged->path, judged->reason);
}

static bool is_unverified_module(const struct object *object)
{
	if (object->identity.kind != OBJECT_MODULE)
		return false;
	vec_for_each(judged, &object->verdicts.list)
		if (judged->verdict == VERDICT_UNVERIFIED && judged->used_for)
			return true;
	return false;
}

static bool has_unverified_earlier_load(const struct object *module)
{
	const struct recorded_load *load = recorded_load_of(&module->system->modules, module);

	while (load && (load = load->earlier_of_name))
		if (is_unverified_module(load->module))
			return true;
	return false;
}

PRINTF_LIKE(3, 4)
static void append(char *buffer, size_t size, const char *format, ...)
{
	size_t length = strlen(buffer);
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(buffer + length, size - length, format, arguments);
	va_end(arguments);
}

/* A rebuild that keeps a module's instructions passes every test but that of its build-id. */
static void warn_of_unverified_modules(const struct catalog *catalog)
{
	enum {
		MAX_NAMED = 4
	};
	char names[KIB] = ""; /* a warning must not depend on an allocation */
	size_t count = 0;

	vec_for_each(entry, &catalog->objects) {
		const struct object *object = *entry;

		if (!is_unverified_module(object) || has_unverified_earlier_load(object))
			continue;
		if (count++ < MAX_NAMED)
			append(names, sizeof(names), "%s%s", count > 1 ? ", " : "",
			       object->short_name);
	}
	if (count > MAX_NAMED)
		append(names, sizeof(names), " and %zu more", count - MAX_NAMED);
	if (count)
		notify(catalog->notifier, NOTICE_WARNING,
		       "the names in %s are unverified, for want of a build-id: a module rebuilt "
		       "with little change could go unnoticed",
		       names);
}

void warn_of_doubtful_sources(const struct catalog *catalog)
{
	warn_of_forced_sources(catalog);
	warn_of_unverified_modules(catalog);
}

void warn_of_missing_samples(const struct notifier *notifier, const struct session_totals *totals,
			     const char *path)
{
	/* Newer perf reports the same losses in both kinds of record. */
	uint64_t lost = MAX(totals->lost_samples, totals->lost_records);

	if (lost)
		notify(notifier, NOTICE_WARNING,
		       "%" PRIu64
		       " samples were lost while recording; try a lower -F or a larger -m",
		       lost);
	if (totals->malformed_samples)
		notify(notifier, NOTICE_WARNING,
		       "%s: skipped %" PRIu64 " samples that are shorter than their fields", path,
		       totals->malformed_samples);
}

static bool has_many_broken_chains(const struct session_totals *totals)
{
	return percent_of(totals->stack_ends[STACK_NO_FRAME_POINTER], totals->samples) >
	       TOLERATED_CUT_PERCENT;
}

struct chain_culprit {
	const struct object *object;
	uint64_t broken;
};

/* Fills a zeroed array with the objects that broke the most chains, worst first. */
static void rank_culprits(const struct catalog *catalog, const struct workers *workers,
			  struct chain_culprit worst[static MOST_CULPRITS])
{
	vec_for_each(object, &catalog->objects) {
		struct chain_culprit culprit = { *object,
						 workers_chains_broken_by(workers, *object) };

		for (size_t i = MOST_CULPRITS; i-- > 0 && culprit.broken > worst[i].broken;) {
			if (i + 1 < MOST_CULPRITS)
				worst[i + 1] = worst[i];
			worst[i] = culprit;
		}
	}
}

void warn_of_broken_chains(const struct catalog *catalog, const struct workers *workers,
			   const struct session_totals *totals)
{
	struct chain_culprit worst[MOST_CULPRITS] = { 0 };
	char names[KIB] = "";

	if (!has_many_broken_chains(totals))
		return;
	rank_culprits(catalog, workers, worst);

	const char *advice = frame_pointer_advice(worst[0].object);

	/* An object is named if it matters beside the worst, and the same advice suits it. */
	for (size_t i = 0; i < MOST_CULPRITS && worst[i].broken > worst[0].broken / 5; i++)
		if (streq(frame_pointer_advice(worst[i].object), advice))
			append(names, sizeof(names), "%s%s", i ? ", " : " in ",
			       worst[i].object->short_name);
	notify(catalog->notifier, NOTICE_WARNING,
	       "%.1f%% of the stacks are broken by code without frame pointers%s; %s",
	       percent_of(totals->stack_ends[STACK_NO_FRAME_POINTER], totals->samples), names,
	       advice);
}

void warn_of_poor_samples(const struct notifier *notifier, const struct session_totals *totals)
{
	uint64_t cut = 0;

	for (enum stack_end end = 0; end < STACK_END_COUNT; end++)
		cut += stack_was_cut(end) ? totals->stack_ends[end] : 0;
	if (has_many_broken_chains(totals)) /* they have a warning of their own */
		cut -= totals->stack_ends[STACK_NO_FRAME_POINTER];
	if (percent_of(cut, totals->samples) > TOLERATED_CUT_PERCENT)
		notify(notifier, NOTICE_WARNING,
		       "%.1f%% of the stacks are cut short; `perfsym why` gives the reasons",
		       percent_of(cut, totals->samples));
	if (percent_of(totals->unresolved, totals->samples) > 1)
		notify(notifier, NOTICE_WARNING,
		       "%.1f%% of the samples have no symbol; `perfsym why` gives the reasons",
		       percent_of(totals->unresolved, totals->samples));
}
