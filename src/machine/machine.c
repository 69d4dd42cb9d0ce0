#include "machine/machine.h"

#include <stdio.h>

#include "machine/identify.h"
#include "machine/jit_maps.h"
#include "machine/kernel_space.h"
#include "machine/moved_maps.h"
#include "machine/read_ahead.h"
#include "machine/state.h"
#include "object/kernel/layout.h"
#include "object/kernel/root.h"
#include "object/names.h"
#include "recording/sample_id.h"
#include "recording/wall_clock.h"

static struct shared_spaces empty_spaces_of(struct system *system)
{
	return (struct shared_spaces){ system, EMPTY_SPACE, EMPTY_SPACE };
}

static void describe_host(struct machine *machine)
{
	const struct recording_info *info = machine->listed_ids.info;
	struct system *host = machine->host.system;

	host->arch = info->arch;
	host->release = info->release;
	host->kcore_directory = info->kcore_directory;
	host->recording_began = recording_beginning(info);
	host->recording_written = info->written;
	host->recording_is_original = recording_is_original(info);
	host->lists_build_ids = info->build_ids.count;
	host->is_live = info->is_live;
}

struct error *machine_create(struct catalog *catalog, const struct recording_info *info,
			     struct machine **result)
{
	struct system *host;

	TRY(catalog_system(catalog, HOST_PID, &host));

	struct machine *machine = TRY_ALLOC(calloc(1, sizeof(*machine)));

	machine->catalog = catalog;
	machine->listed_ids.info = machine->bpf_code.info = info;
	machine->host = empty_spaces_of(host);
	machine->last_space_id = EMPTY_SPACE_ID;
	machine->recent.epoch = 1;
	describe_host(machine);
	*result = machine;
	TRY(jit_store_create(info, &machine->jit_store));
	machine->jit_store->source = catalog->recording;
	machine->jit_store->read_ahead = read_ahead_for_jit;
	return NULL;
}

void machine_destroy(struct machine *machine)
{
	struct shared_spaces *guest;

	if (!machine)
		return;
	table_for_each(guest, &machine->guests) {
		maps_release(TAKE(guest->kernel.maps));
		maps_release(TAKE(guest->user.maps));
	}
	maps_release(machine->host.kernel.maps);
	table_free(&machine->guests);
	threads_free(&machine->threads);
	jit_store_release(machine->jit_store);
	listed_ids_free(&machine->listed_ids);
	bpf_code_index_free(&machine->bpf_code);
	arena_free(&machine->arena);
	free(machine);
}

static bool overlaps_code(const struct maps *maps, const struct mapping *mapping)
{
	const struct map *map = maps_find_from(maps, mapping->start);

	while (map && (mapping_has_address(&map->mapping, mapping->start) ||
		       mapping_has_address(mapping, map->mapping.start))) {
		if (map->is_code)
			return true;
		map = maps_next(maps, map);
	}
	return false;
}

static struct error *add_user_map(struct machine *machine, struct address_space *space,
				  const struct map *map)
{
	uint64_t code_id = space->code_id;
	struct maps **maps = machine_edit(machine, space);

	if (!map->is_code && !overlaps_code(*maps, &map->mapping))
		space->code_id = code_id;
	return maps_insert(maps, map);
}

struct error *machine_guest(struct machine *machine, int32_t pid, struct shared_spaces **guest)
{
	struct system *system;

	pid = MAX(pid, DEFAULT_GUEST_PID);
	*guest = table_get(&machine->guests, (uint32_t)pid);
	if (*guest)
		return NULL;
	TRY(catalog_system(machine->catalog, pid, &system));
	*guest = TRY_ALLOC(arena_new(&machine->arena, struct shared_spaces));
	**guest = empty_spaces_of(system);
	return table_add(&machine->guests, (uint32_t)pid, *guest);
}

static struct error *add_map(struct machine *machine, enum cpu_mode mode,
			     const struct mmap_record *mmap, uint64_t time)
{
	struct shared_spaces *shared = &machine->host;
	struct machine_thread *thread = NULL;
	struct map map;

	if (mode_is_guest(mode))
		TRY(machine_guest(machine, mmap->pid, &shared));
	if (mode_is_kernel(mode))
		return kernel_space_map(machine, shared, mmap, time);
	if (mode != MODE_GUEST_USER && !mmap->pid)
		return threads_note_outsider(&machine->threads);
	if (mode != MODE_GUEST_USER)
		TRY(threads_get(&machine->threads, mmap->pid, mmap->tid, &thread));

	struct machine_process *process = thread ? thread->process : NULL;

	if (process)
		TRY(map_census_step(machine, process, mmap, time));
	if (mmap_is_of_jit_code(mmap))
		TRY(jit_maps_identify(machine, shared->system, process, mmap, time, &map));
	else
		TRY(identify_user_map(&machine->listed_ids, shared->system, mmap, time, &map));
	if (process && path_is_jitdump(mmap->path))
		TRY(jit_maps_note_dump(machine, process, mmap, time));
	else if (process)
		TRY(jit_maps_note_file(machine, process, mmap, time, &map));
	if (process && process->space.jit && map.is_code)
		jit_maps_note_runtime(process, mmap->path);
	if (process)
		TRY(moved_maps_note(machine, &process->space, mmap, time, &map));
	map.census = machine->census_count;
	return add_user_map(machine, process ? &process->space : &shared->user, &map);
}

static struct error *add_task(struct machine *machine, const struct record *record,
			      const struct task_record *fork)
{
	bool inherits_maps = !(record->misc & PERF_RECORD_MISC_FORK_EXEC);
	struct machine_thread *child;

	TRY(threads_fork(&machine->threads, fork, inherits_maps));
	if (!fork_makes_process(fork))
		return NULL;
	TRY(threads_get(&machine->threads, fork->pid, fork->tid, &child));
	return jit_maps_fork(machine, child->process,
			     inherits_maps || !record->time ? fork->time : 0);
}

struct error *machine_apply(struct machine *machine, const struct record *record)
{
	struct mmap_record mmap;
	struct comm_record comm;
	struct task_record task;
	struct ksymbol_record ksymbol;
	struct text_poke_record poke;
	struct jit_record jit;

	assert(owner_allows_caller(&machine->catalog->owner));
	machine->recent.epoch++;
	switch (record->type) {
	case RECORD_MMAP:
	case RECORD_MMAP2:
		if (record_decode_mmap(record, &mmap))
			return add_map(machine, cpu_mode_of(record->misc), &mmap, record->time);
		break;
	case RECORD_COMM:
		if (record_decode_comm(record, &comm))
			return threads_rename(&machine->threads, &comm, record->time);
		break;
	case RECORD_FORK:
		if (record_decode_task(record, &task))
			return add_task(machine, record, &task);
		break;
	case RECORD_EXIT:
		if (record_decode_task(record, &task))
			threads_exit(&machine->threads, &task);
		break;
	case RECORD_KSYMBOL:
		if (record_decode_ksymbol(record, &ksymbol))
			return kernel_space_ksymbol(machine, &ksymbol);
		break;
	case RECORD_TEXT_POKE:
		if (record_decode_text_poke(record, &poke))
			return kernel_space_poke(machine, &poke, record->time);
		break;
	case RECORD_HEADER_BUILD_ID:
		return listed_ids_catch_up(&machine->listed_ids, machine->catalog);
	case RECORD_HEADER_EVENT_TYPE:
		if (!machine->jit_store->source &&
		    jit_record_decode(machine->jit_store->info, record, &jit))
			return jit_store_add(machine->jit_store, &jit);
		break;
	default:
		break;
	}
	return NULL;
}

const struct lifetime *machine_take_forgotten(struct machine *machine)
{
	const struct lifetime *life = machine->threads.forgotten;

	if (life)
		machine->threads.forgotten = life->next_forgotten;
	return life;
}

struct owner *machine_owner(struct machine *machine)
{
	return &machine->catalog->owner;
}

bool record_changes_objects(const struct record *record)
{
	struct mmap_record mmap;

	if (record->type == RECORD_MMAP || record->type == RECORD_MMAP2)
		return mode_is_kernel(cpu_mode_of(record->misc)) ||
		       (record_decode_mmap(record, &mmap) && path_is_jitdump(mmap.path));
	return record->type == RECORD_HEADER_BUILD_ID || record->type == RECORD_HEADER_EVENT_TYPE;
}

/*
 * The user has said that these files describe the guest, so they stand in for its maps. Their
 * build-ids stay out: they were not recorded, and would only verify themselves.
 */
static struct error *assume_guest_layout(struct machine *machine, struct shared_spaces *guest)
{
	const struct system *system = guest->system;
	const struct interposer *substitute = catalog_substitute(machine->catalog);
	struct kernel_layout_options options = {
		.root = system->root,
		.has_no_root = !system->has_root,
		.kallsyms = system->named.kallsyms,
		.modules = system->named.modules,
	};
	AUTO(kernel_layout_free) struct kernel_layout layout = { 0 };
	char name[64];

	TRY(substitute ? substitute->read_layout(substitute, system->guest_pid, &layout)
		       : kernel_layout_read(&options, &layout));
	snprintf(name, sizeof(name), "%s%s", HOST_KERNEL_NAME, layout.reference_symbol ?: "");

	struct mmap_record mmap = {
		.mapping = { layout.start, FILE_OFFSET(layout.start.value), layout.size },
		.path = name,
	};

	TRY(kernel_space_map(machine, guest, &mmap, 0));
	vec_for_each(module, &layout.modules) {
		mmap.mapping = (struct mapping){ .start = module->start, .size = module->size };
		mmap.path = module->path;
		TRY(kernel_space_map(machine, guest, &mmap, 0));
	}
	return NULL;
}

/* A guest that has neither recorded maps nor a root is taken for the one that the user named. */
static struct error *share_default_guest(struct machine *machine, int32_t pid,
					 struct shared_spaces **guest)
{
	TRY(machine_guest(machine, DEFAULT_GUEST_PID, guest));

	const struct kernel_files *named = &(*guest)->system->named;

	if (++machine->default_guest_users == 2 && (named->kallsyms || named->vmlinux))
		notify(machine->catalog->notifier, NOTICE_WARNING,
		       "the files of one guest also name that of process %d, perhaps wrongly; "
		       "--guestmount gives each its own",
		       pid);
	return table_add(&machine->guests, (uint32_t)pid, *guest);
}

static struct error *expect_guest(struct machine *machine, int32_t pid)
{
	struct shared_spaces *guest = table_get(&machine->guests, (uint32_t)pid);

	machine->recent.epoch += !guest;
	if (!guest && (pid == DEFAULT_GUEST_PID || catalog_has_guest_root(machine->catalog, pid)))
		TRY(machine_guest(machine, pid, &guest));
	else if (!guest)
		TRY(share_default_guest(machine, pid, &guest));
	return guest->kernel.kernel ? NULL : assume_guest_layout(machine, guest);
}

/* With no map, a kernel address belongs to no object, unless the user says which kernel it was. */
static bool host_kernel_is_vouched_for(const struct machine *machine)
{
	const struct system *host = machine->host.system;
	const struct interposer *substitute = catalog_substitute(machine->catalog);

	if (substitute)
		return substitute->has_kernel(substitute, HOST_PID);
	return host->named.kallsyms || host->named.vmlinux || host->kcore_directory ||
	       machine->catalog->options.trust_symbols;
}

static struct error *expect_kernel(struct machine *machine, enum cpu_mode mode, int32_t pid)
{
	if (mode_is_guest(mode))
		return expect_guest(machine, pid);
	if (mode == MODE_KERNEL && !machine->host.kernel.kernel &&
	    host_kernel_is_vouched_for(machine))
		return kernel_space_map(machine, &machine->host,
					&(struct mmap_record){ .path = HOST_KERNEL_NAME }, 0);
	return NULL;
}

static struct error *make_context(struct machine *machine, struct machine_thread *thread,
				  const struct shared_spaces *guest)
{
	if (guest->system)
		TRY(threads_name_guest(&machine->threads, thread));

	struct thread_context *context = TRY_ALLOC(malloc(sizeof(*context)));

	*context = (struct thread_context){
		.thread = thread->name,
		.guest_thread = guest->system ? thread->guest_name : thread->name,
		.spaces = {
			[MODE_UNKNOWN] = EMPTY_SPACE,
			[MODE_KERNEL] = machine->host.kernel,
			[MODE_USER] = thread->process->space,
			[MODE_HYPERVISOR] = EMPTY_SPACE,
			[MODE_GUEST_KERNEL] = guest->kernel,
			[MODE_GUEST_USER] = guest->user,
		},
		.before_exec = maps_retain(thread->process->before_exec),
		.saw_program_start = thread->process->program->start != 0,
		.references = 1,
	};
	for (size_t mode = 0; mode < ARRAY_SIZE(context->spaces); mode++)
		maps_retain(context->spaces[mode].maps);
	thread_context_release(thread->context);
	thread->context = context;
	return NULL;
}

bool machine_knows_thread(const struct machine *machine, int32_t pid, int32_t tid)
{
	return threads_find(&machine->threads, pid, tid);
}

struct error *machine_context(struct machine *machine, int32_t pid, int32_t tid,
			      struct thread_context **result)
{
	const struct shared_spaces no_guest = empty_spaces_of(NULL);
	const struct shared_spaces *guest = table_get(&machine->guests, (uint32_t)pid) ?: &no_guest;
	struct machine_thread *thread;

	assert(owner_allows_caller(&machine->catalog->owner));
	TRY(threads_get(&machine->threads, pid, tid, &thread));

	const struct thread_context *context = thread->context;

	if (!context || context->spaces[MODE_USER].id != thread->process->space.id ||
	    context->spaces[MODE_KERNEL].id != machine->host.kernel.id ||
	    context->spaces[MODE_GUEST_KERNEL].id != guest->kernel.id ||
	    context->spaces[MODE_GUEST_USER].id != guest->user.id)
		TRY(make_context(machine, thread, guest));
	*result = thread->context;
	return NULL;
}

struct error *machine_context_of_sample(struct machine *machine, const struct record *sample,
					struct thread_context **context)
{
	struct sample_id ids = record_sample_id(sample);

	TRY(expect_kernel(machine, cpu_mode_of(sample->misc), ids.pid));
	TRY(machine_context(machine, ids.pid, ids.tid, context));

	struct recent_context recent = recent_context_key(&machine->recent, sample);

	recent.context = *context;
	machine->recent.slots[recent_context_slot(recent)] = recent;
	return NULL;
}

const struct recent_contexts *machine_recent_contexts(const struct machine *machine)
{
	return &machine->recent;
}
