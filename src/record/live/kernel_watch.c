#include "record/live/kernel_watch.h"

#include <inttypes.h>

#include "record/live/snapshot.h"

static struct error *listen(struct kernel_watch *watch, const struct capture_plan *plan)
{
	struct error *error = code_watch_listen(&watch->code, plan);

	if (error)
		notify(watch->notifier, NOTICE_WARNING,
		       "new BPF programs and changes to the kernel's code are not recorded: %s",
		       error->message);
	TRY(error_tolerate(error));
	return module_watch_listen(&watch->modules, &plan->target.online_cpus);
}

static struct error *open_kcore(struct kernel_watch *watch)
{
	struct error *error = kcore_open(NULL, "/proc/kcore", &watch->kcore);

	watch->modules.kcore = watch->code.kcore = error ? NULL : &watch->kcore;
	return error_tolerate(error);
}

struct error *kernel_watch_start(struct kernel_watch *watch, const struct capture_plan *plan,
				 struct module_keeper *keeper, const struct notifier *notifier,
				 const struct synthesizer *to)
{
	AUTO(kernel_lists_free) struct kernel_lists lists = { 0 };
	AUTO(kernel_layout_free) struct kernel_layout layout = { 0 };

	watch->notifier = notifier;
	watch->modules = (struct module_watch){ plan->clock, notifier, .keeper = keeper };
	TRY(listen(watch, plan));
	TRY(open_kcore(watch));

	/* Only a keeper needs the text, which costs more to hold than to parse. */
	struct error *unreadable = keeper ? kernel_lists_read(NULL, &lists)
					  : kallsyms_read(NULL, "/proc/kallsyms", &lists.kallsyms);

	if (unreadable)
		kernel_lists_free(&lists);
	TRY(error_tolerate(unreadable));
	TRY(kernel_layout_read(
		&(struct kernel_layout_options){ .parsed = &lists.kallsyms, .skip_modules = true },
		&layout));
	snapshot_kernel(to, &layout);
	if (layout.is_restricted) {
		notify(notifier, NOTICE_WARNING,
		       "the kernel hides its addresses from this user, so its samples will have no "
		       "names; run: sudo sysctl kernel.kptr_restrict=0");
		module_watch_close(&watch->modules);
		watch->modules = (struct module_watch){ 0 };
		return NULL;
	}
	TRY(module_watch_start(&watch->modules, layout.release ?: "", to));
	if (keeper)
		TRY(module_keeper_add_lists(keeper, &lists));
	return code_watch_start(&watch->code, &lists.kallsyms, to);
}

static struct error *add_listeners(const struct listeners *listeners, struct poll_list *polled)
{
	vec_for_each(listener, &listeners->list)
		TRY(vec_push(&polled->list, (struct pollfd){ listener->fd, POLLIN }));
	return NULL;
}

struct error *kernel_watch_add_descriptors(const struct kernel_watch *watch,
					   struct poll_list *polled)
{
	for (enum module_change_kind kind = 0; kind < MODULE_CHANGE_KINDS; kind++)
		TRY(add_listeners(&watch->modules.listeners[kind], polled));
	return add_listeners(&watch->code.listeners, polled);
}

struct error *kernel_watch_read_events(struct kernel_watch *watch, const struct synthesizer *to)
{
	if (module_watch_is_listening(&watch->modules))
		TRY(module_watch_update(&watch->modules, to));
	return code_watch_update(&watch->code, to);
}

struct error *kernel_watch_update(struct kernel_watch *watch, const struct synthesizer *to)
{
	TRY(module_watch_update(&watch->modules, to));
	return code_watch_update(&watch->code, to);
}

void kernel_watch_sum_up(const struct kernel_watch *watch)
{
	const struct code_watch *code = &watch->code;

	if (code->lost_records)
		notify(watch->notifier, NOTICE_WARNING,
		       "%" PRIu64 " changes to the kernel's code came too fast to be recorded, so "
		       "some of its code may be shown as it was at another time",
		       code->lost_records);
	if (code->samples_in_missing_code)
		notify(watch->notifier, NOTICE_WARNING,
		       "%" PRIu64
		       " samples are in BPF programs or trampolines whose code is not kept: %s",
		       code->samples_in_missing_code,
		       code->kcore ? "they were soon gone" : "that needs root and /proc/kcore");
}

void kernel_watch_close(struct kernel_watch *watch)
{
	module_watch_close(&watch->modules);
	code_watch_close(&watch->code);
	kcore_close(&watch->kcore);
}
