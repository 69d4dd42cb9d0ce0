#include "tasks/live/module_watch.h"

#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "base/file.h"
#include "base/hash.h"
#include "base/limits.h"
#include "capture/plan.h"
#include "capture/settings.h"
#include "tasks/live/snapshot.h"

enum {
	LISTENER_PAGES = 4,
	MAX_LOOKS = 8, /* for a moment in which no module changes */
};

static void stop_listening(struct module_watch *watch)
{
	vec_for_each(listener, &watch->listeners) {
		ring_unmap(&listener->ring);
		close(listener->fd);
	}
	vec_free(&watch->listeners);
}

static struct error *listen_to(struct module_watch *watch, const struct tracefs *tracefs,
			       enum module_change_kind kind, const struct numbers *cpus)
{
	const char *name = kind == MODULE_LOADED ? "module_load" : "module_free";
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(vec_free) struct tracepoints found = { 0 };

	TRY(tracefs_find(tracefs, "module", name, &arena, &found));
	if (!found.list.count)
		return error_new(ERROR_NOT_FOUND, "no tracepoint module:%s", name);
	TRY(tracefs_field_offset(tracefs, found.list.items, "name", &watch->name_offsets[kind]));
	TRY(vec_reserve(&watch->listeners, cpus->list.count));

	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.config = found.list.items[0].id,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TIME | PERF_SAMPLE_RAW,
		.wakeup_events = 1,
		.use_clockid = true,
		.clockid = watch->clock,
	};

	vec_for_each(cpu, &cpus->list) {
		int fd = perf_event_open(&attr, ANY_THREAD, *cpu, -1);

		if (fd >= 0)
			watch->listeners.items[watch->listeners.count++] =
				(struct module_listener){ fd, kind };
		if (fd < 0 || !ring_map(&vec_last(&watch->listeners)->ring, fd, LISTENER_PAGES))
			return error_new(ERROR_UNSUPPORTED, "cannot listen to module:%s", name);
	}
	return NULL;
}

static struct error *start_listening(struct module_watch *watch, const struct numbers *cpus)
{
	AUTO(tracefs_close) struct tracefs tracefs = { 0 };

	TRY(tracefs_open(watch->root, &tracefs));
	TRY(listen_to(watch, &tracefs, MODULE_LOADED, cpus));
	return listen_to(watch, &tracefs, MODULE_FREED, cpus);
}

/* A string in a tracepoint is a word that holds its offset in its lower half. */
static struct error *note_change(struct module_watch *watch, enum module_change_kind kind,
				 const struct perf_event_header *header)
{
	struct cursor sample = cursor_over(header + 1, header->size - sizeof(*header), false);
	struct module_change change = { .time = cursor_u64(&sample), .kind = kind };
	struct cursor raw = cursor_split(&sample, cursor_u32(&sample)), field = raw;

	cursor_take(&field, watch->name_offsets[kind]);
	cursor_take(&raw, cursor_u32(&field) & UINT16_MAX);
	snprintf(change.name, sizeof(change.name), "%s", cursor_string(&raw));
	return vec_push(&watch->changes, change);
}

static struct error *hear_changes(struct module_watch *watch)
{
	union record_buffer spare;

	vec_for_each(listener, &watch->listeners) {
		ring_begin_pass(&listener->ring);
		for (const struct perf_event_header *header;
		     (header = ring_next(&listener->ring, &spare));)
			if (header->type == RECORD_SAMPLE)
				TRY(note_change(watch, listener->kind, header));
	}
	return NULL;
}

/* Of "name size users holders state address", all but the two that change with every use. */
static struct error *take_fingerprint(const struct module_watch *watch, uint64_t *fingerprint)
{
	AUTO(contents_free) struct contents modules = { 0 };

	TRY(error_tolerate(path_read_all(watch->root, "/proc/modules", LIMIT_TEXT_FILE, &modules)));

	struct line_scanner scanner = line_scanner_over(modules.data, modules.size);
	struct slice line, word;

	*fingerprint = 0;
	while (scan_line(&scanner, &line))
		for (unsigned column = 0; scan_word(&line, &word); column++)
			if (column != 2 && column != 3)
				*fingerprint =
					hash_add(*fingerprint, hash_bytes(word.data, word.size));
	return NULL;
}

static struct error *read_layout(const struct module_watch *watch, bool skip_kernel,
				 struct kernel_layout *layout)
{
	struct kernel_layout_options options = { .root = watch->root, .skip_kernel = skip_kernel };
	struct setting size;

	kernel_layout_free(layout);
	TRY(kernel_layout_read(&options, layout));
	/* While a module starts, its listed size includes init code that lies elsewhere. */
	vec_for_each(module, &layout->modules)
		if (setting_read(&size, watch->root, "/sys/module/%s/coresize", module->name))
			slice_to_number(slice_of(size.text), &module->size);
	return NULL;
}

struct error *module_watch_start(struct module_watch *watch, const struct numbers *cpus,
				 const struct synthesizer *to)
{
	struct setting modules;
	bool has_modules = setting_read(&modules, watch->root, "/proc/modules");
	struct error *refusal = has_modules ? start_listening(watch, cpus) : NULL;

	if (refusal)
		stop_listening(watch);
	TRY(error_tolerate(refusal));
	TRY(take_fingerprint(watch, &watch->fingerprint));

	uint64_t now = clock_now(watch->clock);

	TRY(read_layout(watch, false, &watch->known));
	watch->last_look = has_modules && !watch->known.is_restricted ? now : 0;
	if (!watch->last_look)
		stop_listening(watch);
	snapshot_kernel(to, &watch->known);
	return NULL;
}

/* What was heard about one module. A time is 0 if no such thing was. */
struct history {
	uint64_t first_free, last_free, last_load;
};

static struct history history_of(const struct module_watch *watch, const char *name)
{
	struct history history = { 0 };

	vec_for_each(change, &watch->changes) {
		if (!streq(change->name, name))
			continue;
		if (change->kind == MODULE_LOADED) {
			history.last_load = MAX(history.last_load, change->time);
			continue;
		}
		history.last_free = MAX(history.last_free, change->time);
		if (!history.first_free || change->time < history.first_free)
			history.first_free = change->time;
	}
	return history;
}

static bool has_module(const struct kernel_layout *layout, const struct loaded_module *wanted)
{
	vec_for_each(module, &layout->modules)
		if (module->start.value == wanted->start.value && streq(module->name, wanted->name))
			return memcmp(&module->build_id, &wanted->build_id,
				      sizeof(module->build_id)) == 0;
	return false;
}

/* The kernel announces an unload just before it takes the module off its list. */
static void drop_dying_modules(const struct module_watch *watch, struct kernel_layout *layout)
{
	size_t kept = 0;

	vec_for_each(module, &layout->modules) {
		struct history history = history_of(watch, module->name);

		if (history.last_free <= history.last_load)
			layout->modules.items[kept++] = *module;
	}
	layout->modules.count = kept;
}

static void put_withdrawal(const struct synthesizer *to, const struct loaded_module *module)
{
	struct ksymbol_record withdrawal = {
		.start = module->start,
		.size = (uint32_t)module->size,
		.kind = PERF_RECORD_KSYMBOL_TYPE_OOL,
		.is_unregister = true,
		.name = module->name,
	};

	synthesize_ksymbol(to, &withdrawal);
}

static void put_differences(const struct module_watch *watch, const struct kernel_layout *current,
			    struct synthesizer to)
{
	uint64_t now = clock_now(watch->clock);

	vec_for_each(module, &watch->known.modules) {
		struct history history = history_of(watch, module->name);

		to.time = history.first_free ?: watch->last_look;
		if (history.first_free || !has_module(current, module))
			put_withdrawal(&to, module);
	}
	vec_for_each(module, &current->modules) {
		struct history history = history_of(watch, module->name);

		to.time = history.last_load ? MAX(history.last_load, watch->last_look) : now;
		if (history.first_free || !has_module(&watch->known, module))
			snapshot_module(&to, module);
	}
}

/* Reads the list until no change was announced meanwhile, so that it and the changes agree. */
static struct error *look(struct module_watch *watch, struct kernel_layout *current)
{
	size_t heard;
	unsigned looks = 0;

	do {
		heard = watch->changes.count;
		TRY(read_layout(watch, true, current));
		TRY(hear_changes(watch));
	} while (watch->changes.count > heard && ++looks < MAX_LOOKS);
	drop_dying_modules(watch, current);
	return NULL;
}

struct error *module_watch_update(struct module_watch *watch, const struct synthesizer *to)
{
	uint64_t fingerprint = watch->fingerprint, now = clock_now(watch->clock);

	if (!watch->last_look)
		return NULL;
	TRY(watch->listeners.count ? hear_changes(watch) : take_fingerprint(watch, &fingerprint));
	if (watch->changes.count || fingerprint != watch->fingerprint) {
		AUTO(kernel_layout_free) struct kernel_layout current = { 0 };

		TRY(look(watch, &current));
		put_differences(watch, &current, *to);
		kernel_layout_free(&watch->known);
		watch->known = current;
		current = (struct kernel_layout){ 0 };
	}
	watch->changes.count = 0;
	watch->fingerprint = fingerprint;
	watch->last_look = now;
	return NULL;
}

void module_watch_close(struct module_watch *watch)
{
	stop_listening(watch);
	kernel_layout_free(&watch->known);
	vec_free(&watch->changes);
}
