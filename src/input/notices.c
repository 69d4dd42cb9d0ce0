#include "input/notices.h"

static struct input_notices *notices_of(const struct notifier *notifier)
{
	return container_of((struct notifier *)notifier, struct input_notices, notifier);
}

bool message_names_path(const char *message, const char *path)
{
	return starts_with(message, path) && starts_with(message + strlen(path), ": ");
}

static void pass_on(const struct input_notices *notices, enum notice level, const char *message)
{
	if (notices->path && !message_names_path(message, notices->path))
		notify(notices->user, level, "%s: %s", notices->path, message);
	else
		notify(notices->user, level, "%s", message);
}

/* When memory is short, a notice may come twice or out of turn, but is never lost. */
static void take_notice(const struct notifier *notifier, enum notice level, const char *message)
{
	struct input_notices *notices = notices_of(notifier);
	uint64_t hash = hash_string(message);

	LOCK(&notices->lock);
	if (table_get(&notices->said, hash))
		return;
	if (notices->path)
		error_free(table_add(&notices->said, hash, notices));
	if (notices->is_held) {
		size_t size = notices->held.size;

		text_put_char(&notices->held, (char)level);
		text_put(&notices->held, message, strlen(message) + 1);
		if (!notices->held.failed)
			return;
		notices->held.size = size;
	}
	pass_on(notices, level, message);
}

void input_notices_show_share(const struct input_notices *notices, double share)
{
	enum {
		STEPS = 100
	};

	notify_progress(notices->user, "reading the recordings",
			notices->turn * STEPS + (uint64_t)(share * STEPS), notices->turns * STEPS);
}

static void take_progress(const struct notifier *notifier, const char *activity, uint64_t done,
			  uint64_t total)
{
	struct input_notices *notices = notices_of(notifier);

	LOCK(&notices->lock);
	if (notices->is_held)
		return;
	if (notices->turns <= 1 || !streq(activity, PROGRESS_READING))
		notify_progress(notices->user, activity, done, total);
	else
		input_notices_show_share(notices, total ? (double)done / (double)total : 0);
}

void input_notices_init(struct input_notices *notices, const struct notifier *user,
			const char *path)
{
	if (user)
		notices->notifier = *user;
	notices->notifier.notice = take_notice;
	notices->notifier.progress = take_progress;
	notices->user = user;
	notices->path = path;
}

void input_notices_hold(struct input_notices *notices)
{
	LOCK(&notices->lock);
	notices->is_held = true;
}

void input_notices_release(struct input_notices *notices)
{
	LOCK(&notices->lock);
	for (size_t next = 0; next < notices->held.size;) {
		const char *message = notices->held.data + next + 1;

		pass_on(notices, (enum notice)message[-1], message);
		next += strlen(message) + 2;
	}
	text_free(&notices->held);
	notices->is_held = false;
}

void input_notices_free(struct input_notices *notices)
{
	text_free(&notices->held);
	table_free(&notices->said);
}
