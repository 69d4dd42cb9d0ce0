#include "input/input_set.h"

#include <assert.h>

#include "input/notices.h"
#include "object/store.h"

enum {
	FEW_RECORDINGS = 2,
	/* Enough that no worker idles while the caller's thread takes a profile. */
	RECORDINGS_PER_JOB = 2,
};

/* A larger recording keeps the pool busy by itself, and its session takes much memory. */
#define MOST_BYTES_AT_ONCE (256 * MIB)

/* While its task is queued or running, a member belongs to that task. */
struct set_member {
	struct task task;
	struct input_set *set;
	struct input_notices notices;
	uint64_t size;
	bool stays_open;

	struct input input;
	struct profile *profile;
	struct error *error;
};

struct input_set {
	const struct input_paths *paths;
	struct input_plan plan;
	struct recording_traits traits;
	struct profile_lender lender;
	struct set_member *peeked;

	size_t started;		/* the members before this one have been started */
	uint64_t bytes_started; /* of those that have not been taken yet */
	size_t count;
	struct set_member members[];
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

static struct session_options options_for(const struct set_member *member)
{
	const struct input_plan *plan = &member->set->plan;
	struct session_options options = plan->session;

	options.notifier = &member->notices.notifier;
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

	assert(!set->started);
	if (set->peeked && set->peeked != member && !set->peeked->stays_open)
		close_member(set->peeked);
	set->peeked = member;
	*input = &member->input;
	return open_member(member);
}

static struct error *read_header(struct input_set *set, size_t index)
{
	struct set_member *member = &set->members[index];
	const struct input *input;

	member->set = set;
	member->stays_open = !has_many(set) || !can_be_read_again(path_of(member));
	input_notices_init(&member->notices, set->plan.session.notifier,
			   has_many(set) ? path_of(member) : NULL);
	TRY(input_set_peek(set, index, &input));

	struct recording_traits traits = recording_traits_of(input->info);

	set->traits = index ? recording_traits_join(set->traits, traits) : traits;
	member->size = reader_total_size(input->stored.reader) ?: MOST_BYTES_AT_ONCE;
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
	for (size_t i = 0; i < count; i++)
		TRY(read_header(set, i));
	return NULL;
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
	store_destroy(set->plan.session.search.store);
	pool_destroy(set->plan.session.pool);
	free(set);
}

struct recording_traits input_set_traits(const struct input_set *set)
{
	return set->traits;
}

struct pool *input_set_pool(const struct input_set *set)
{
	return set->plan.session.pool;
}

static struct error *open_and_count(struct set_member *member)
{
	const struct input_plan *plan = &member->set->plan;

	TRY(open_member(member));
	TRY(input_start(&member->input, options_for(member)));
	if (plan->table)
		return table_plan_collect(plan->table, member->input.session, &member->profile);
	return profile_collect(member->input.session, &plan->profile, &member->profile);
}

static struct error *count_member(struct set_member *member)
{
	struct error *error = open_and_count(member);

	if (error && has_many(member->set) && !strstr(error->message, path_of(member)))
		return error_wrap(error, "%s", path_of(member));
	return error;
}

static void run_member(struct task *task, unsigned worker UNUSED)
{
	struct set_member *member = container_of(task, struct set_member, task);

	member->error = count_member(member);
}

/* Gives the pool the recordings after `turn` that there is room for. */
static void start_later_members(struct input_set *set, size_t turn)
{
	struct pool *pool = input_set_pool(set);
	size_t room = pool_jobs(pool) == 1 ? 1 : pool_jobs(pool) * RECORDINGS_PER_JOB;

	while (set->started < MIN(set->count, turn + room) &&
	       set->bytes_started + set->members[set->started].size <= MOST_BYTES_AT_ONCE) {
		struct set_member *member = &set->members[set->started++];

		set->bytes_started += member->size;
		member->task = (struct task){ run_member, .is_parent = true };
		input_notices_hold(&member->notices);
		pool_submit(pool, &member->task);
	}
}

static void finish_member(struct set_member *member)
{
	if (has_many(member->set))
		session_warn(member->input.session);
	if (!member->stays_open)
		close_member(member);
}

static struct error *take_turn(struct input_set *set, size_t turn, struct profile_taker *taker)
{
	struct set_member *member = &set->members[turn];
	bool is_with_pool = turn < set->started;

	if (!is_with_pool) {
		set->started++;
		set->bytes_started += member->size;
	}
	start_later_members(set, turn);
	input_notices_release(&member->notices);
	if (is_with_pool)
		pool_wait(input_set_pool(set), &member->task, NULL);
	else
		member->error = count_member(member);
	set->bytes_started -= member->size;
	TRY(TAKE(member->error));
	TRY(taker->take(taker, member->profile));
	finish_member(member);
	if (has_many(set))
		notify_progress(set->plan.session.notifier, "recordings", turn + 1, set->count);
	return NULL;
}

struct error *input_set_read(struct input_set *set, const struct input_plan *plan,
			     struct profile_taker *taker)
{
	struct session_options *shared = &set->plan.session;
	struct error *error = NULL;

	assert(!set->started && !plan->session.pool && !plan->session.search.store);
	set->plan = *plan;
	TRY(pool_create(shared->jobs, &shared->pool));
	TRY(store_create(NULL, shared->pool, &shared->search.store));
	for (size_t turn = 0; !error && turn < set->count; turn++)
		error = take_turn(set, turn, taker);
	for (size_t i = set->started; error && i-- > 0;)
		pool_cancel(shared->pool, &set->members[i].task);
	return error;
}

static struct error *borrow(struct profile_lender *lender, size_t recording,
			    const struct profile **profile)
{
	struct input_set *set = container_of(lender, struct input_set, lender);
	struct set_member *member = &set->members[recording];

	if (!member->profile)
		TRY(count_member(member));
	*profile = member->profile;
	return NULL;
}

static void give_back(struct profile_lender *lender, size_t recording)
{
	finish_member(&container_of(lender, struct input_set, lender)->members[recording]);
}

struct merging_taker {
	struct profile_taker taker;
	struct merged_profile *merged;
};

static struct error *add_to_merged(struct profile_taker *taker, const struct profile *profile)
{
	return merged_profile_add(container_of(taker, struct merging_taker, taker)->merged,
				  profile);
}

struct error *input_set_merge(struct input_set *set, const struct input_plan *plan,
			      struct merged_profile *merged)
{
	struct merging_taker merging = { { add_to_merged }, merged };

	set->lender = (struct profile_lender){ borrow, give_back };
	merged->recording_count = set->count;
	merged->lender = &set->lender;
	return input_set_read(set, plan, &merging.taker);
}

void input_set_warn(struct input_set *set)
{
	for (size_t i = 0; i < set->count; i++)
		if (set->members[i].input.session)
			session_warn(set->members[i].input.session);
}
