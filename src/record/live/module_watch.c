#include "record/live/module_watch.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

#include "base/cursor.h"
#include "base/hash.h"
#include "capture/event_clock.h"
#include "capture/plan.h"
#include "capture/sample_fields.h"
#include "object/kernel/root.h"
#include "object/names.h"
#include "record/live/module_file.h"
#include "record/live/snapshot.h"

enum {
	LOADER_STACK_SIZE = 32 * KIB, /* reaches the arguments and environment of insmod */
	LOADS_RING_SIZE = 8 * LOADER_STACK_SIZE,
	FREES_RING_PAGES = 4,
	MAX_LIST_READS = 8,	    /* tries for a read during which no module changes */
	MAX_EARLIER_CODE = 1 * MIB, /* of one module; every recording pays for it */
};

static void stop_listening(struct module_watch *watch)
{
	for (enum module_change_kind kind = 0; kind < MODULE_CHANGE_KINDS; kind++)
		listeners_close(&watch->listeners[kind]);
}

static struct error *listen_to(struct module_watch *watch, const struct tracefs *tracefs,
			       enum module_change_kind kind, const struct number_set *cpus)
{
	const char *name = kind == MODULE_LOADED ? "module_load" : "module_free";
	AUTO(arena_free) struct arena arena = { 0 };
	AUTO(vec_free) struct tracefs_events found = { 0 };
	size_t pages = FREES_RING_PAGES;

	TRY(tracefs_find(tracefs, "module", name, &arena, &found));
	if (!found.list.count)
		return error_new(ERROR_NOT_FOUND, "no tracepoint module:%s", name);
	TRY(tracefs_field_offset(tracefs, found.list.items, "name", &watch->name_offsets[kind]));

	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.config = found.list.items[0].id,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_RAW,
		.use_clockid = true,
		.clockid = watch->clock.id,
	};

	if (kind == MODULE_LOADED && sample_fields_can_copy_stacks()) {
		attr.sample_type |= PERF_SAMPLE_STACK_USER;
		attr.sample_stack_user = LOADER_STACK_SIZE;
		pages = LOADS_RING_SIZE / (size_t)getpagesize();
	}
	return listeners_open(&watch->listeners[kind], attr, cpus, pages);
}

static struct error *start_listening(struct module_watch *watch, const struct number_set *cpus)
{
	AUTO(tracefs_close) struct tracefs tracefs = { 0 };

	TRY(tracefs_open(NULL, &tracefs));
	TRY(listen_to(watch, &tracefs, MODULE_LOADED, cpus));
	return listen_to(watch, &tracefs, MODULE_FREED, cpus);
}

struct error *module_watch_listen(struct module_watch *watch, const struct number_set *cpus)
{
	if (access("/proc/modules", R_OK) != 0)
		return NULL;

	struct error *error = start_listening(watch, cpus);

	if (error)
		stop_listening(watch);
	watch->last_poll = event_clock_now(watch->clock);
	return error_tolerate(error);
}

struct module_event_reader {
	struct module_watch *watch;
	enum module_change_kind kind;
};

/* A string in a tracepoint is a word that holds its offset in its lower half. */
static struct error *note_change(void *context, const struct perf_event_header *header)
{
	const struct module_event_reader *reader = context;
	struct module_watch *watch = reader->watch;
	struct cursor sample = cursor_over(header + 1, header->size - sizeof(*header), false);
	struct module_loader loader = { .pid = (int32_t)cursor_u32(&sample) };
	struct build_id id;

	if (header->type != RECORD_SAMPLE)
		return NULL;
	cursor_u32(&sample);

	struct module_change change = { .time = cursor_u64(&sample), .kind = reader->kind };
	struct cursor raw = cursor_split(&sample, cursor_u32(&sample)), field = raw;

	cursor_take(&field, watch->name_offsets[change.kind]);
	cursor_take(&raw, cursor_u32(&field) & UINT16_MAX);
	snprintf(change.name, sizeof(change.name), "%s", cursor_string(&raw));
	TRY(vec_push(&watch->changes, change));
	if (change.kind != MODULE_LOADED)
		return NULL;

	struct cursor stack = cursor_split(&sample, cursor_u64(&sample));
	uint64_t used = cursor_u64(&sample);

	loader.stack.size = (size_t)MIN(used, stack.left);
	loader.stack.data = cursor_take(&stack, loader.stack.size);
	TRY(root_module_build_id(NULL, change.name, &id));
	return module_file_find(&loader, change.name, &id, &vec_last(&watch->changes)->file);
}

static struct error *read_changes(struct module_watch *watch)
{
	for (enum module_change_kind kind = 0; kind < MODULE_CHANGE_KINDS; kind++)
		TRY(listeners_read(&watch->listeners[kind], note_change,
				   &(struct module_event_reader){ watch, kind }));
	return NULL;
}

/* Hashes the inodes in /sys/module. Each load has a new one, even at the same name and address. */
static uint64_t take_fingerprint(void)
{
	DIR *modules = opendir("/sys/module");
	uint64_t fingerprint = 0;

	if (!modules)
		return clock_now(CLOCK_MONOTONIC);
	for (const struct dirent *entry; (entry = readdir(modules));)
		fingerprint = hash_add(fingerprint, entry->d_ino);
	closedir(modules);
	return fingerprint;
}

/* What the tracepoints announced of one module. A time is 0 if there was no such event. */
struct module_announcements {
	uint64_t first_free, last_free;
	struct module_change *last_load;
};

static struct module_announcements announcements_of(const struct module_watch *watch,
						    const char *name)
{
	struct module_announcements announced = { 0 };

	vec_for_each(change, &watch->changes) {
		if (!streq(change->name, name))
			continue;
		if (change->kind == MODULE_LOADED) {
			if (!announced.last_load || change->time > announced.last_load->time)
				announced.last_load = change;
			continue;
		}
		announced.last_free = MAX(announced.last_free, change->time);
		if (!announced.first_free || change->time < announced.first_free)
			announced.first_free = change->time;
	}
	return announced;
}

static struct module_load *find_load(const struct module_loads *loads, const char *name,
				     struct runtime_addr start)
{
	vec_for_each(load, &loads->list)
		if (load->core.start.value == start.value && streq(load->name, name))
			return load;
	return NULL;
}

/* Finds `wanted` in `loads`. Returns NULL unless it has stayed loaded since the last poll. */
static struct module_load *find_same_load(const struct module_watch *watch,
					  const struct module_loads *loads,
					  const struct module_load *wanted)
{
	struct module_load *load = find_load(loads, wanted->name, wanted->core.start);
	struct module_announcements announced = announcements_of(watch, wanted->name);

	if (!load || announced.first_free || announced.last_load)
		return NULL;
	return memcmp(&load->build_id, &wanted->build_id, sizeof(load->build_id)) == 0 ? load
										       : NULL;
}

static struct error *add_if_present(struct module_watch *watch, const struct listed_module *listed,
				    struct module_loads *loads)
{
	const struct module_load *known = find_load(&watch->known, listed->name, listed->start);
	struct module_announcements announced = announcements_of(watch, listed->name);
	uint64_t last_load = announced.last_load ? announced.last_load->time : 0;
	bool is_listening = module_watch_is_listening(watch);
	struct module_load load;

	/* The kernel announces an unload just before it takes the module off its list. */
	if (!listed->start.value ||
	    (announced.last_free > last_load && listed->state == MODULE_LEAVING))
		return NULL;
	if (known && is_listening && !announced.last_free && !last_load)
		return vec_push(&loads->list, *known);
	TRY(module_load_read(listed, &load));
	/* A module is in /proc/modules for longer than it is in sysfs. */
	if (listed->state == MODULE_LIVE || load.build_id.size || last_load)
		return vec_push(&loads->list, load);
	watch->must_read_again = true;
	return NULL;
}

/* Reads the list until no change was announced meanwhile, so that it and the changes agree. */
static struct error *read_module_list(struct module_watch *watch, struct module_loads *current)
{
	size_t change_count;
	unsigned reads = 0;

	do {
		AUTO(module_list_free) struct module_list list = { 0 };

		change_count = watch->changes.count;
		current->list.count = 0;
		watch->must_read_again = false;
		TRY(error_tolerate(module_list_read(NULL, "/proc/modules", &list)));
		vec_for_each(listed, &list.modules)
			TRY(add_if_present(watch, listed, current));
		TRY(read_changes(watch));
	} while (watch->changes.count > change_count && ++reads < MAX_LIST_READS);
	return NULL;
}

/* A map's path must spell the module's name. */
static void put_map(const struct module_watch *watch, const struct synthesizer *to,
		    const struct module_load *load, const char *loaded_from)
{
	const struct module_path *installed = module_tree_find(&watch->installed, load->name);
	char bare[MODULE_NAME_SIZE + 2];
	struct loaded_module module = {
		load->name,	  installed ? installed->path : bare,
		load->core.start, load->core.size,
		load->build_id,
	};

	snprintf(bare, sizeof(bare), "[%s]", load->name);
	if (loaded_from && path_is_module(loaded_from) &&
	    streq(module_name_of(loaded_from).text, load->name))
		module.path = loaded_from;
	snapshot_module(to, &module);
}

static int compare_starts(const void *a, const void *b)
{
	return COMPARE(((const struct module_load *)a)->core.start.value,
		       ((const struct module_load *)b)->core.start.value);
}

static struct error *put_code(const struct module_watch *watch, const struct synthesizer *to,
			      const struct module_load *load)
{
	AUTO(text_free) struct text code = { 0 };

	if (!watch->kcore)
		return NULL;
	TRY(module_load_copy_init_code(load, watch->kcore, &code));
	synthesize_code(to, load->init.start, (struct bytes){ (uint8_t *)code.data, code.size });
	TRY(module_load_copy_code(load, watch->kcore, &code));
	synthesize_code(to, load->core.start, (struct bytes){ (uint8_t *)code.data, code.size });
	return NULL;
}

/*
 * Records the code of an out-of-tree module that is already loaded. Such a module is often rebuilt,
 * and no package has its file.
 */
static struct error *put_earlier_code(const struct module_watch *watch,
				      const struct synthesizer *to, struct module_load load)
{
	if (!watch->kcore || !module_load_is_out_of_tree(&load))
		return NULL;
	TRY(module_load_find_code(&load));
	load.init.size = 0;
	return load.code_size <= MAX_EARLIER_CODE ? put_code(watch, to, &load) : NULL;
}

struct error *module_watch_start(struct module_watch *watch, const char *release,
				 const struct synthesizer *to)
{
	if (!watch->last_poll)
		return NULL;
	watch->fingerprint = take_fingerprint();
	TRY(read_module_list(watch, &watch->known));
	TRY(module_tree_add_installed(&watch->installed, NULL, release));
	vec_sort(&watch->known.list, compare_starts);
	vec_for_each(load, &watch->known.list)
		put_map(watch, to, load, NULL);
	vec_for_each(load, &watch->known.list)
		TRY(put_earlier_code(watch, to, *load));
	return NULL;
}

static struct error *keep_load(const struct module_watch *watch, const struct module_load *load,
			       struct file *file)
{
	const struct module_path *installed = module_tree_find(&watch->installed, load->name);

	if (!watch->keeper)
		return NULL;
	if (!file->path && installed)
		TRY(error_tolerate(file_open(NULL, installed->path, file)));
	return module_keeper_add_load(watch->keeper, load, file);
}

static struct error *put_load(const struct module_watch *watch, struct synthesizer to,
			      struct module_load *load)
{
	struct module_announcements announced = announcements_of(watch, load->name);
	struct module_change *change = announced.last_load;
	AUTO(file_close) struct file unknown = { 0 };

	if (change && change->time < announced.last_free)
		change = NULL;
	to.time = change ? MAX(change->time, watch->last_poll) : event_clock_now(watch->clock);
	TRY(module_load_find_code(load));
	if (change)
		change->was_mapped = true;
	else if (!module_load_is_starting(load))
		load->init.size = 0;
	put_map(watch, &to, load, change ? change->file.path : NULL);
	if (load->init.size)
		snapshot_init_code(&to, load->core.start, load->init.start, load->init.size);
	TRY(put_code(watch, &to, load));
	return keep_load(watch, load, change ? &change->file : &unknown);
}

/* The next module may have been given the memory of init code that has ended. */
static void end_init_code(const struct module_watch *watch, struct synthesizer to,
			  struct module_load *load)
{
	const struct module_change *own = announcements_of(watch, load->name).last_load;

	to.time = event_clock_now(watch->clock);
	vec_for_each(change, &watch->changes)
		if (!own || !own->was_mapped || change->time > own->time)
			to.time = MIN(to.time, MAX(change->time, watch->last_poll));
	snapshot_init_code(&to, load->core.start, load->init.start, 0);
	load->init.size = 0;
}

static void end_finished_init_code(struct module_watch *watch, const struct synthesizer *to)
{
	vec_for_each(load, &watch->known.list)
		if (load->init.size && (announcements_of(watch, load->name).first_free ||
					!module_load_is_starting(load)))
			end_init_code(watch, *to, load);
}

static struct error *put_differences(struct module_watch *watch, struct module_loads *current,
				     struct synthesizer to)
{
	vec_for_each(load, &watch->known.list) {
		struct module_load *same = find_same_load(watch, current, load);

		to.time = announcements_of(watch, load->name).first_free ?: watch->last_poll;
		if (same) {
			*same = *load;
			continue;
		}
		if (load->init.size)
			snapshot_init_code(&to, load->core.start, load->init.start, 0);
		snapshot_module_gone(&to, load->name, load->core.start, load->core.size);
	}
	vec_for_each(load, &current->list)
		if (!find_same_load(watch, &watch->known, load))
			TRY(put_load(watch, to, load));
	return NULL;
}

static void forget_changes(struct module_watch *watch)
{
	vec_for_each(change, &watch->changes)
		file_close(&change->file);
	watch->changes.count = 0;
}

static void warn_of_missed_loads(struct module_watch *watch)
{
	vec_for_each(change, &watch->changes) {
		if (change->kind != MODULE_LOADED || change->was_mapped)
			continue;
		notify(watch->notifier, watch->has_warned ? NOTICE_DETAIL : NOTICE_WARNING,
		       "module %s was gone before its address could be read, so its samples will "
		       "have no names",
		       change->name);
		watch->has_warned = true;
	}
}

static struct error *catch_up(struct module_watch *watch, const struct synthesizer *to)
{
	AUTO(vec_free) struct module_loads current = { 0 };

	TRY(read_module_list(watch, &current));
	end_finished_init_code(watch, to);
	TRY(put_differences(watch, &current, *to));
	vec_free(&watch->known);
	watch->known = current;
	current = (struct module_loads){ 0 };
	warn_of_missed_loads(watch);
	return NULL;
}

struct error *module_watch_update(struct module_watch *watch, const struct synthesizer *to)
{
	uint64_t fingerprint = watch->fingerprint, now = event_clock_now(watch->clock);

	if (!watch->last_poll)
		return NULL;
	if (!module_watch_is_listening(watch))
		fingerprint = take_fingerprint();
	TRY(read_changes(watch));
	if (watch->changes.count || watch->must_read_again || fingerprint != watch->fingerprint)
		TRY(catch_up(watch, to));
	end_finished_init_code(watch, to);
	forget_changes(watch);
	watch->fingerprint = fingerprint;
	watch->last_poll = now;
	return NULL;
}

void module_watch_close(struct module_watch *watch)
{
	stop_listening(watch);
	forget_changes(watch);
	vec_free(&watch->changes);
	vec_free(&watch->known);
	module_tree_free(&watch->installed);
}
