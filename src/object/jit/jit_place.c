#include "object/jit/jit_place.h"

#include "base/sort.h"
#include "object/catalog.h"

#define PARENT_EVIDENCE "parent"

/* A version packs, from bit 0: INHERITED_VERSION, the log source, and a range's start and size. */
enum {
	SOURCE_SHIFT = 1,
	FIRST_SHIFT = 3,
	SIZE_SHIFT = 33,
};

/* After searching this many inherited areas in vain, an address is assumed to be in a later one. */
#define MOST_AREAS_SEARCHED 256
/* Whether a worker has its parent's code is judged by this much of the code's start. */
#define MOST_BYTES_JUDGED ((uint64_t)4 * KIB)

/* What one program's own logs say about an address at one time. */
struct jit_finding {
	struct jit_candidates candidates;
	bool is_decisive; /* the parent's code cannot have been there */
};

/* The question to one program's logs: what was at this address at this time? */
struct jit_question {
	struct object *object;
	struct kept_program *kept;
	struct runtime_addr address;
	struct time_window when; /* a fork's time may be known only roughly */
	bool is_of_ancestor;
};

static uint64_t version_of(const struct jit_candidates *candidates)
{
	struct code_range codes = candidates->codes;

	if (code_range_is_empty(codes))
		return 0;
	return (uint64_t)(codes.end - codes.first) << SIZE_SHIFT |
	       (uint64_t)codes.first << FIRST_SHIFT | (uint64_t)candidates->source << SOURCE_SHIFT;
}

uint64_t jit_version_of_code(enum log_source source, size_t number)
{
	return version_of(
		&(struct jit_candidates){ .source = source, .codes = { number, number + 1 } });
}

static struct error *look_up_program(const struct object *object, struct kept_program **kept)
{
	*kept = NULL;
	if (object->system->guest_pid != HOST_PID)
		return NULL;
	return jit_store_find(object->jit->store, object->identity.pid,
			      object->identity.program_start, kept);
}

/* Whether the recording has all of a log, so that the file on disk can add nothing. */
static bool is_kept_whole(const struct kept_program *kept, enum jit_log_kind kind)
{
	return kept && kept->logs[kind] && kept->has_ended && kept->lost_since[kind] == UINT64_MAX;
}

static struct error *get_log(struct object *object, const struct kept_program *kept,
			     enum log_source source, const struct jit_log **log)
{
	struct jit_object *jit = object->state;

	return log_search_get(&jit->search, object, kept, source, log);
}

static bool is_superseded(const struct kept_program *kept, enum log_source source)
{
	return (source == JITDUMP_ON_DISK && is_kept_whole(kept, LOG_JITDUMP)) ||
	       (source == PERF_MAP_ON_DISK && is_kept_whole(kept, LOG_PERF_MAP));
}

struct error *jit_log_of(struct object *object, enum log_source source, const struct jit_log **log)
{
	struct kept_program *kept;

	*log = NULL;
	TRY(look_up_program(object, &kept));
	return is_superseded(kept, source) ? NULL : get_log(object, kept, source, log);
}

static struct error *open_log(const struct jit_question *question, enum log_source source,
			      struct jit_candidates *candidates)
{
	*candidates = (struct jit_candidates){ .source = source };
	return get_log(question->object, question->kept, source, &candidates->log);
}

static bool mentions(const struct jit_log *log, struct runtime_addr address)
{
	return log && !code_range_is_empty(code_history_over(&log->history, address,
							     code_history_all(&log->history)));
}

/* Fills in the finding from its log. Returns whether the log mentions the address at any time. */
static bool consult(const struct jit_question *question, struct jit_finding *finding)
{
	const struct jit_log *log = finding->candidates.log;
	struct code_range *codes = &finding->candidates.codes;

	if (!log)
		return false;
	if (question->when.by == ANY_TIME)
		*codes = code_history_over(&log->history, question->address,
					   code_history_all(&log->history));
	else
		*codes = code_history_at(&log->history, question->address, question->when,
					 &finding->is_decisive);
	if (code_range_is_empty(*codes))
		return log->is_timed && mentions(log, question->address);
	finding->is_decisive |= !log->is_timed;
	return true;
}

static struct error *ask_jitdump(const struct jit_question *question, struct jit_finding *finding,
				 bool *knows)
{
	const struct kept_program *kept = question->kept;
	struct jit_candidates *chosen = &finding->candidates, on_disk = { 0 };

	TRY(open_log(question, KEPT_JITDUMP, chosen));

	/* Live, a followed dump is ahead of the samples. The file would give a function two rows.
	 */
	bool is_followed = question->object->system->is_live && kept && chosen->log &&
			   question->when.by <= kept->lost_since[LOG_JITDUMP];

	if (!is_followed && !is_kept_whole(kept, LOG_JITDUMP))
		TRY(open_log(question, JITDUMP_ON_DISK, &on_disk));
	if (on_disk.log && (!chosen->log || on_disk.log->size > chosen->log->size))
		*chosen = on_disk;
	else if (kept && question->when.by > kept->lost_since[LOG_JITDUMP])
		chosen->log = NULL;
	*knows = consult(question, finding);
	return NULL;
}

static struct error *ask_perf_map(const struct jit_question *question, struct jit_finding *finding)
{
	const struct kept_program *kept = question->kept;

	if (kept && question->when.by <= kept->lost_since[LOG_PERF_MAP]) {
		TRY(open_log(question, KEPT_PERF_MAP, &finding->candidates));
		/* Entries found only in an ancestor's file on disk are too late to inherit. */
		if (consult(question, finding) || is_kept_whole(kept, LOG_PERF_MAP) ||
		    (question->is_of_ancestor && finding->candidates.log))
			return NULL;
	}
	TRY(open_log(question, PERF_MAP_ON_DISK, &finding->candidates));
	consult(question, finding);
	return NULL;
}

/*
 * Asks the jitdump, and the perf map only if the dump never mentions the address. Otherwise the map
 * would name code that was there at another time.
 */
static struct error *ask(struct jit_question question, struct jit_finding *finding)
{
	bool dump_knows = false;

	*finding = (struct jit_finding){ 0 };
	TRY(look_up_program(question.object, &question.kept));
	if (question.object->jit->dump_path)
		TRY(ask_jitdump(&question, finding, &dump_knows));
	return dump_knows ? NULL : ask_perf_map(&question, finding);
}

static const struct jit_area *inherited_area(const struct jit_program *program,
					     struct runtime_addr address)
{
	const struct jit_area *area = program->inherited;

	for (size_t i = 0; area && i < MOST_AREAS_SEARCHED; area = area->next, i++)
		if (mapping_has_address(&area->mapping, address))
			break;
	return area;
}

/* Whether a worker differs from its parent in half of some code, which is more than a patch. */
static bool has_diverged(const struct kept_program *child, const struct jit_code *code)
{
	const struct diverged_range *ranges = child->diverged.items;
	uint64_t start = code->start.value, end = start + MIN(code->size, MOST_BYTES_JUDGED);
	size_t next = count_keys_up_to(ranges, child->diverged.count, sizeof(*ranges), end - 1);
	uint64_t differing = 0;

	for (size_t i = 0; i < MOST_BYTES_JUDGED && next-- && ranges[next].end > start; i++)
		differing += MIN(ranges[next].end, end) - MAX(ranges[next].start, start);
	return 2 * differing >= end - start;
}

/*
 * Drops the last of a parent's candidates if it may have come after the fork, and the child did not
 * have that code when the two were compared.
 */
static struct error *drop_disproved(const struct object *child, struct runtime_addr address,
				    struct jit_candidates *candidates)
{
	struct code_range *codes = &candidates->codes;
	struct kept_program *kept;
	bool is_occupied;

	TRY(look_up_program(child, &kept));
	if (!kept || !kept->diverged.count || code_range_is_empty(*codes))
		return NULL;

	const struct code_history *history = &candidates->log->history;
	const struct jit_code *last = &history->codes.items[codes->end - 1];
	struct time_window compared = { kept->compared_at, kept->compared_at };

	if (last->came.by > child->jit->forked.since && has_diverged(kept, last) &&
	    code_history_at(history, address, compared, &is_occupied).end == codes->end)
		*codes = code_history_over(history, address,
					   (struct code_range){ codes->first, codes->end - 1 });
	return NULL;
}

/* Adds what each ancestor had at the address when it forked, as far back as that may matter. */
static struct error *add_inherited(const struct object *object, struct runtime_addr address,
				   struct jit_place *place)
{
	struct jit_finding finding = { 0 };

	for (size_t i = 0; i < MAX_ANCESTORS && !finding.is_decisive;
	     i++, object = object->jit->parent) {
		const struct jit_area *area = inherited_area(object->jit, address);
		struct time_window when = object->jit->forked;

		if (!object->jit->parent || !area)
			break;
		/* What a parent puts in shared memory after the fork is its child's too. */
		if (area->is_shared)
			when.by = UINT64_MAX;
		TRY(ask((struct jit_question){ .object = object->jit->parent,
					       .address = address,
					       .when = when,
					       .is_of_ancestor = true },
			&finding));
		TRY(drop_disproved(object, address, &finding.candidates));
		if (!code_range_is_empty(finding.candidates.codes)) {
			place->levels[place->count++] = finding.candidates;
			place->is_inherited = true;
		}
	}
	return NULL;
}

/* Gives the parent a verdict, so that `why` lists it as a source, always in the same position. */
static struct error *note_parent(void *context)
{
	struct object *object = context;
	struct source_evidence evidence = {
		.kind = PARENT_EVIDENCE,
		.path = object->jit->parent->short_name,
		.cannot_carry_id = true,
	};
	bool accepted;

	return object_judge(object, &evidence, &accepted);
}

/* Whether a finding holds for ANY_TIME. In a timed log, several entries mean changed code. */
static bool holds_at_any_time(const struct jit_finding *finding, bool inherits)
{
	const struct jit_candidates *own = &finding->candidates;

	return code_range_is_empty(own->codes) || !own->log->is_timed ||
	       (own->codes.end - own->codes.first == 1 && !inherits);
}

struct error *jit_version_at(struct object *object, struct runtime_addr address, uint64_t time,
			     uint64_t *version)
{
	struct jit_object *jit = object->state;
	struct jit_finding finding;
	struct jit_place inherited;

	inherited.count = 0;
	if (object->jit->parent)
		TRY(once_run(&jit->parent_noted, note_parent, object));
	TRY(ask((struct jit_question){ .object = object,
				       .address = address,
				       .when = { time, time } },
		&finding));
	if (!finding.is_decisive)
		TRY(add_inherited(object, address, &inherited));
	if (time == ANY_TIME && !holds_at_any_time(&finding, inherited.count)) {
		*version = 0;
		return NULL;
	}

	struct jit_candidates *own = &finding.candidates;

	/* A runtime may write its map late: a JVM does so when it exits. */
	if (code_range_is_empty(own->codes) && !inherited.count && own->log &&
	    own->source == KEPT_PERF_MAP)
		own->codes = code_history_first_over(&own->log->history, address);
	*version = version_of(own) | (inherited.count ? INHERITED_VERSION : 0);
	return NULL;
}

struct error *jit_place_of(struct object *object, struct runtime_addr address, uint64_t version,
			   struct jit_place *place)
{
	size_t first = (version >> FIRST_SHIFT) % MAX_CODES,
	       size = (version >> SIZE_SHIFT) % MAX_CODES;
	struct jit_candidates own = { .source = (version >> SOURCE_SHIFT) % LOG_SOURCE_COUNT };
	struct kept_program *kept;

	place->count = 0;
	place->is_inherited = false;
	if (size) {
		TRY(look_up_program(object, &kept));
		TRY(get_log(object, kept, own.source, &own.log));
	}
	if (own.log) {
		const struct code_history *history = &own.log->history;

		own.codes = (struct code_range){ first, first + size };
		/* Most places have one code, which needs no search. */
		if (size > 1 || first >= history->codes.count ||
		    address.value - history->codes.items[first].start.value >=
			    history->codes.items[first].size)
			own.codes = code_history_over(history, address, own.codes);
		if (!code_range_is_empty(own.codes))
			place->levels[place->count++] = own;
	}
	if (version & INHERITED_VERSION)
		TRY(add_inherited(object, address, place));
	if (place->is_inherited)
		object_note_use(object, PARENT_EVIDENCE, object->jit->parent->short_name,
				NEED_SYMBOLS);
	return NULL;
}
