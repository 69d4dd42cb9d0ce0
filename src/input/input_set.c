#include "input/input_set.h"

#include "input/notices.h"
#include "object/store.h"

enum {
	FEW_RECORDINGS = 2,
	/* Enough that no worker idles while the caller's thread takes a profile. */
	RECORDINGS_PER_JOB = 2,
	/* One thread takes all profiles, so more would only wait for it, holding their memory. */
	MOST_RECORDINGS_AT_ONCE = 12,
};

/* A larger recording keeps the pool busy by itself, and its session takes much memory. */
#define MOST_BYTES_AT_ONCE (64 * MIB)

/* While its task is queued or running, a member belongs to that task. */
struct set_member {
	struct task task;
	struct input_set *set;
	struct input_notices notices;
	struct recording_traits traits;
	uint64_t size;
	bool stays_open;
	uint64_t fingerprint; /* of its totals, once it has been counted */

	struct input input;
	struct profile *profile;
	struct filter_outcome outcome;
	struct error *error;
};

struct input_set {
	const struct input_paths *paths;
	struct pool *pool;
	struct store *store;
	struct input_plan plan;
	struct recording_traits traits;
	struct profile_source source;
	struct set_member *peeked;
	bool counts_only_totals; /* of the members that close, in the current reading */

	size_t count;
	struct set_member members[];
};

/* One pass over the members that a visitor wants. */
struct set_reading {
	struct input_set *set;
	struct profile_visitor *visitor;
	size_t next;	/* the members from here on have not been started */
	size_t started; /* and not taken yet */
	uint64_t bytes_started;
};

static bool has_many(const struct input_set *set)
{
	return set->count > FEW_RECORDINGS;
}

static size_t index_of(const struct set_member *member)
{
	return (size_t)(member - member->set->members);
}

static const char *path_of(const struct set_member *member)
{
	return member->set->paths->list.items[index_of(member)];
}

static struct session_options options_for(struct set_member *member)
{
	const struct input_plan *plan = &member->set->plan;
	struct session_options options = plan->session;

	options.pool = member->set->pool;
	options.search.store = member->set->store;
	options.notifier = &member->notices.notifier;
	options.outcome = has_many(member->set) ? &member->outcome : NULL;
	if (plan->times)
		options.filter.times = plan->times[index_of(member)];
	return options;
}

static struct error *open_member(struct set_member *member)
{
	struct session_options options = options_for(member);

	return member->input.info ? NULL : input_open(path_of(member), &options, &member->input);
}

static void close_member(struct set_member *member)
{
	profile_destroy(TAKE(member->profile));
	input_close(&member->input);
}

static bool can_be_read_again(const char *path)
{
	struct stat status;

	return !streq(path, "-") && stat(path, &status) == 0 &&
	       (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode));
}

struct error *input_set_peek(struct input_set *set, size_t index, const struct input **input)
{
	struct set_member *member = &set->members[index];

	if (set->peeked && set->peeked != member && !set->peeked->stays_open)
		close_member(set->peeked);
	set->peeked = member;
	*input = &member->input;
	return open_member(member);
}

static struct error *read_header(struct set_member *member)
{
	TRY(open_member(member));
	member->traits = recording_traits_of(member->input.info);
	member->size = reader_total_size(member->input.stored.reader) ?: MOST_BYTES_AT_ONCE;
	if (!member->stays_open)
		close_member(member);
	return NULL;
}

static struct error *read_header_if_it_closes(void *context, size_t index)
{
	struct set_member *member = &((struct input_set *)context)->members[index];

	input_notices_hold(&member->notices);
	return member->stays_open ? NULL : read_header(member);
}

/* Opening an archive unpacks it, so that is done side by side. A pipe may block, so it waits. */
static struct error *read_headers(struct input_set *set)
{
	if (set->count > 1)
		input_notices_show_share(&set->members[0].notices, 0);
	TRY(pool_for(set->pool, set->count, read_header_if_it_closes, set));
	for (size_t i = 0; i < set->count; i++) {
		struct set_member *member = &set->members[i];

		input_notices_release(&member->notices);
		if (member->stays_open)
			TRY(read_header(member));
		set->traits =
			i ? recording_traits_join(set->traits, member->traits) : member->traits;
	}
	return NULL;
}

struct error *input_set_open(const struct input_paths *paths, const struct session_options *options,
			     struct input_set **opened)
{
	size_t count = paths->list.count, pipes = 0;

	vec_for_each(path, &paths->list)
		pipes += streq(*path, "-");
	if (pipes > 1)
		return error_new(ERROR_USAGE, "standard input can be read only once");

	struct input_set *set = *opened =
		TRY_ALLOC(calloc(1, sizeof(*set) + count * sizeof(*set->members)));

	set->paths = paths;
	set->plan.session = *options;
	set->count = count;
	for (struct set_member *member = set->members; member < set->members + count; member++) {
		member->set = set;
		member->stays_open = !has_many(set) || !can_be_read_again(path_of(member));
		input_notices_init(&member->notices, options->notifier,
				   has_many(set) ? path_of(member) : NULL);
		member->notices.turn = (size_t)(member - set->members);
		member->notices.turns = count;
	}
	TRY(pool_create(options->jobs, &set->pool));
	TRY(store_create(NULL, set->pool, &set->store));
	return read_headers(set);
}

void input_set_close(struct input_set *set)
{
	if (!set)
		return;
	for (size_t i = 0; i < set->count; i++) {
		close_member(&set->members[i]);
		input_notices_free(&set->members[i].notices);
		error_free(set->members[i].error);
	}
	store_destroy(set->store);
	pool_destroy(set->pool);
	free(set);
}

struct recording_traits input_set_traits(const struct input_set *set)
{
	return set->traits;
}

struct pool *input_set_pool(const struct input_set *set)
{
	return set->pool;
}

static bool counts_only_totals(const struct set_member *member)
{
	return member->set->counts_only_totals && !member->stays_open;
}

static struct error *open_and_count(struct set_member *member)
{
	const struct input_plan *plan = &member->set->plan;
	struct session_options options = options_for(member);
	struct profile_options counting = plan->profile;

	if (counts_only_totals(member)) {
		options.resolve.stacks = options.resolve.lines = options.resolve.inlines = false;
		counting = (struct profile_options){ .merges_threads = true };
	}
	TRY(open_member(member));
	if (plan->handler)
		return plan->handler->handle(plan->handler, index_of(member), &member->input,
					     options);
	TRY(input_start(&member->input, options));
	if (plan->table)
		return table_plan_collect(plan->table, member->input.session, &member->profile);
	return profile_collect(member->input.session, &counting, &member->profile);
}

/* What was worked out from a first reading must hold for a second. */
static struct error *check_unchanged(struct set_member *member)
{
	const struct profile *profile = member->profile;
	uint64_t earlier = member->fingerprint;

	member->fingerprint =
		hash_bytes(profile->totals.items, profile->totals.count * sizeof(struct weight)) |
		1;
	if (earlier && earlier != member->fingerprint)
		return error_new(ERROR_BAD_INPUT, "%s: it changed while it was being read",
				 path_of(member));
	return NULL;
}

static struct error *count_member(struct set_member *member)
{
	if (member->profile)
		return NULL;

	struct error *error = open_and_count(member);

	if (error && has_many(member->set) && !message_names_path(error->message, path_of(member)))
		return error_wrap(error, "%s", path_of(member));
	return error || !member->profile ? error : check_unchanged(member);
}

static void run_member(struct task *task, unsigned worker UNUSED)
{
	struct set_member *member = container_of(task, struct set_member, task);

	member->error = count_member(member);
}

static bool is_wanted(const struct set_reading *reading, size_t index)
{
	return !reading->visitor->wants || reading->visitor->wants(reading->visitor, index);
}

static struct set_member *start_next(struct set_reading *reading)
{
	struct set_member *member = &reading->set->members[reading->next++];

	reading->started++;
	reading->bytes_started += member->size;
	return member;
}

/* Gives the pool as many of the later recordings as there is room for. */
static void start_later_members(struct set_reading *reading)
{
	struct input_set *set = reading->set;
	struct pool *pool = set->pool;
	size_t room = pool_jobs(pool) == 1
			      ? 1
			      : MIN(pool_jobs(pool) * RECORDINGS_PER_JOB, MOST_RECORDINGS_AT_ONCE);

	while (reading->next < set->count && reading->started < room) {
		if (!is_wanted(reading, reading->next)) {
			reading->next++;
			continue;
		}
		if (reading->bytes_started + set->members[reading->next].size > MOST_BYTES_AT_ONCE)
			break;

		struct set_member *member = start_next(reading);

		member->task = (struct task){ run_member, .is_parent = true };
		input_notices_hold(&member->notices);
		pool_submit(pool, &member->task);
	}
}

/* A member that the pool has not been given is counted on this thread. */
static struct error *take_turn(struct set_reading *reading, size_t turn)
{
	struct set_member *member = &reading->set->members[turn];
	bool is_with_pool = turn < reading->next;

	if (!is_with_pool) {
		reading->next = turn;
		start_next(reading);
	}
	start_later_members(reading);
	input_notices_release(&member->notices);
	if (is_with_pool)
		pool_wait(reading->set->pool, &member->task, NULL);
	else
		member->error = count_member(member);
	reading->started--;
	reading->bytes_started -= member->size;
	TRY(TAKE(member->error));
	TRY(reading->visitor->visit(reading->visitor, turn, member->profile));
	if (has_many(reading->set) && member->profile && !counts_only_totals(member))
		session_warn(member->input.session);
	if (!member->stays_open)
		close_member(member);
	return NULL;
}

static struct error *read_members(struct input_set *set, struct profile_visitor *visitor)
{
	struct set_reading reading = { set, visitor };
	struct error *error = NULL;

	for (size_t turn = 0; !error && turn < set->count; turn++) {
		if (is_wanted(&reading, turn))
			error = take_turn(&reading, turn);
		if (set->count > 1)
			input_notices_show_share(&set->members[turn].notices, 1);
	}
	for (size_t i = reading.next; error && i-- > 0;)
		pool_cancel(set->pool, &set->members[i].task);
	return error;
}

/* Of many recordings, most may well lack a pattern or a moment that the others have. */
static struct error *warn_of_filters(const struct input_set *set)
{
	struct filter_outcome outcome = set->members[0].outcome;

	for (size_t i = 1; i < set->count; i++)
		filter_outcome_join(&outcome, &set->members[i].outcome);
	return filter_outcome_warn(&outcome, path_of(set->members), set->plan.session.notifier);
}

struct error *input_set_read(struct input_set *set, const struct input_plan *plan,
			     struct profile_visitor *visitor)
{
	set->plan = *plan;
	TRY(read_members(set, visitor));
	return has_many(set) ? warn_of_filters(set) : NULL;
}

static struct error *revisit(struct profile_source *source, struct profile_visitor *visitor)
{
	struct input_set *set = container_of(source, struct input_set, source);

	set->counts_only_totals = false;
	return read_members(set, visitor);
}

struct merging_visitor {
	struct profile_visitor visitor;
	struct merged_profile *merged;
};

static struct error *add_to_merged(struct profile_visitor *visitor, size_t recording UNUSED,
				   const struct profile *profile)
{
	return merged_profile_add(container_of(visitor, struct merging_visitor, visitor)->merged,
				  profile);
}

struct error *input_set_merge(struct input_set *set, const struct input_plan *plan,
			      struct merged_profile *merged)
{
	struct merging_visitor merging = { { add_to_merged }, merged };

	set->source.revisit = revisit;
	set->counts_only_totals = merged->has_only_totals;
	merged->recording_count = set->count;
	merged->source = &set->source;
	return input_set_read(set, plan, &merging.visitor);
}

void input_set_warn(struct input_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->members[i].input.session)
			session_warn(set->members[i].input.session);
}
