#include "base/notifier.h"

#include <stdio.h>

#include "base/text.h"

void notify(const struct notifier *notifier, enum notice level, const char *format, ...)
{
	if (!notifier || !notifier->notice)
		return;

	/* On the stack, so that a warning is still given when memory is short. */
	char message[4 * KIB];
	AUTO(text_free) struct text safe = { 0 };
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);

	if (string_is_safe(message)) {
		notifier->notice(notifier, level, message);
		return;
	}
	text_put_safe(&safe, message);

	const char *shown = text_string(&safe);

	notifier->notice(notifier, level, safe.failed ? "out of memory" : shown);
}

void notify_progress(const struct notifier *notifier, const char *activity, uint64_t done,
		     uint64_t total)
{
	if (notifier && notifier->progress)
		notifier->progress(notifier, activity, done, total);
}

static void relay_progress(const struct notifier *notifier, const char *activity, uint64_t done,
			   uint64_t total)
{
	const struct progress_relay *relay =
		container_of(notifier, const struct progress_relay, notifier);

	notify_progress(relay->user, streq(activity, PROGRESS_READING) ? relay->activity : activity,
			done, total);
}

struct progress_relay progress_relay_to(const struct notifier *user, const char *activity)
{
	struct progress_relay relay = { user ? *user : (struct notifier){ 0 }, user, activity };

	relay.notifier.notice = NULL;
	relay.notifier.progress = relay_progress;
	return relay;
}

void notifier_hold_exit(const struct notifier *notifier)
{
	if (notifier && notifier->hold_exit)
		notifier->hold_exit();
}

void notifier_release_exit(const struct notifier *notifier)
{
	if (notifier && notifier->release_exit)
		notifier->release_exit();
}

bool notifier_exit_is_waiting(const struct notifier *notifier)
{
	return notifier && notifier->exit_is_waiting && notifier->exit_is_waiting();
}
