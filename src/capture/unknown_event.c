#include "capture/unknown_event.h"

#include "base/suggest.h"
#include "capture/generic_events.h"
#include "capture/known_events.h"

/* The search for the nearest name. What is compared may be only a part of what is suggested. */
struct event_guess {
	struct known_events known;
	struct suggestion nearest;
	const char *advised;
};

static void guess_free(struct event_guess *guess)
{
	known_events_free(&guess->known);
}

static void consider(struct event_guess *guess, const char *compared, const char *advised)
{
	size_t before = guess->nearest.distance;

	if (compared)
		suggestion_consider(&guess->nearest, compared);
	if (guess->nearest.distance < before)
		guess->advised = advised;
}

/* People leave out a tracepoint's system, or its repetition: sched_switch, sched:switch. */
static struct error *consider_tracepoint(struct event_guess *guess, const char *whole)
{
	struct slice name = slice_of(whole), system = slice_cut(&name, ':');

	consider(guess, whole, whole);
	consider(guess, name.data, whole);
	if (slices_equal(slice_cut(&name, '_'), system))
		consider(guess,
			 TRY_ALLOC(arena_printf(&guess->known.arena, "%.*s:%s", SLICE_ARGS(system),
						name.data)),
			 whole);
	return NULL;
}

/* Yields NAME for PMU/NAME/, and any other name as it is. */
static const char *bare_name(struct event_guess *guess, const char *name)
{
	struct slice rest = slice_of(name);

	if (!slice_skip_past(&rest, "/"))
		return name;
	return arena_string(&guess->known.arena, rest.data, strcspn(rest.data, ",/"));
}

static struct error *consider_events(struct event_guess *guess, const struct pmu *pmu)
{
	struct known_query query = { KNOWN_NAMES, .pmu = pmu ? pmu->name : NULL,
				     .includes_unusable = true, .needs_only_names = true };

	TRY(known_events_gather(&guess->known, &query));
	vec_for_each(event, &guess->known.list) {
		if (event->kind == KNOWN_TRACEPOINT) {
			TRY(consider_tracepoint(guess, event->name));
			continue;
		}

		const char *bare = TRY_ALLOC(bare_name(guess, event->name));

		consider(guess, bare, pmu ? bare : event->name);
		if (event->kind != KNOWN_IN_SYSFS)
			consider(guess, event->alias, event->alias);
	}
	return NULL;
}

static struct error *consider_terms(struct event_guess *guess, const struct pmu *pmu)
{
	AUTO(directory_free) struct directory terms = { 0 };

	TRY(pmu_list(pmu, "format", &terms));
	vec_for_each(term, &terms.entries) {
		const char *name = TRY_ALLOC(arena_strdup(&guess->known.arena, term->name));

		consider(guess, name, name);
	}
	return NULL;
}

static struct error *consider_pmus(struct event_guess *guess)
{
	vec_for_each(pmu, &guess->known.pmus.list) {
		const char *family = TRY_ALLOC(
			arena_string(&guess->known.arena, pmu->name, pmu_family(pmu).size));

		consider(guess, family, family);
		consider(guess, pmu->name, pmu->name);
	}
	return NULL;
}

static struct slice without_modifiers(struct slice name)
{
	struct slice shorter = slice_trim(name, "", EVENT_MODIFIERS);

	return shorter.size && slice_end(shorter)[-1] == ':' ? slice_trim(shorter, "", ":") : name;
}

static struct error *search(struct event_guess *guess, const struct pmu *pmu, struct slice typed)
{
	struct slice name = without_modifiers(slice_take_until(&typed, "/="));

	guess->nearest = suggestion_for(name);
	/* Nearly everything is within two changes of a name of two letters. */
	guess->nearest.distance = MIN(guess->nearest.distance, (name.size + 1) / 2);
	TRY(consider_events(guess, pmu));
	if (pmu)
		return consider_terms(guess, pmu);
	return typed.size ? consider_pmus(guess) : NULL;
}

struct error *unknown_event_advise(struct error *cause, const char *root, const struct pmu *pmu,
				   struct slice typed)
{
	AUTO(guess_free) struct event_guess guess = { .known.root = root };
	AUTO(error_freep) struct error *owned = cause;

	if (error_shortage(cause))
		return TAKE(owned);
	TRY(search(&guess, pmu, typed));
	if (guess.advised)
		return error_new(cause->code, "%s; did you mean %s?", cause->message,
				 guess.advised);
	if (cause->code != ERROR_USAGE || pmu)
		return TAKE(owned);
	if (!guess.known.vendor.libpfm.calls && !guess.known.vendor.lacks_counters)
		return error_new(
			cause->code,
			"%s; `perfsym list` shows the events, and the vendor's need libpfm4",
			cause->message);
	return error_new(cause->code, "%s; `perfsym list` shows the events", cause->message);
}
