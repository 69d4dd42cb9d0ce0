#include "recording/record.h"

#include <linux/perf_event.h>
#include <sys/mman.h>

static int32_t cursor_pid(struct cursor *cursor)
{
	return (int32_t)cursor_u32(cursor);
}

static void decode_file_identity(struct cursor *body, uint16_t misc, struct mmap_record *mmap)
{
	if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
		size_t size = cursor_u8(body);

		cursor_take(body, 3);

		const void *id = cursor_take(body, BUILD_ID_RECORDED_MAX);

		if (id)
			mmap->build_id = build_id_from_bytes(id, MIN(size, BUILD_ID_RECORDED_MAX));
		return;
	}
	mmap->major = cursor_u32(body);
	mmap->minor = cursor_u32(body);
	mmap->inode = cursor_u64(body);
	mmap->inode_generation = cursor_u64(body);
}

bool record_decode_mmap(const struct record *record, struct mmap_record *mmap)
{
	struct cursor body = record_body(record);

	*mmap = (struct mmap_record){ 0 };
	mmap->pid = cursor_pid(&body);
	mmap->tid = cursor_pid(&body);
	mmap->mapping.start = RUNTIME_ADDR(cursor_u64(&body));
	mmap->mapping.size = cursor_u64(&body);
	mmap->mapping.offset = FILE_OFFSET(cursor_u64(&body));
	if (record->type == RECORD_MMAP2) {
		decode_file_identity(&body, record->misc, mmap);
		mmap->protection = cursor_u32(&body);
		mmap->flags = cursor_u32(&body);
	} else {
		bool is_data = record->misc & PERF_RECORD_MISC_MMAP_DATA;

		mmap->protection = is_data ? PROT_READ : PROT_READ | PROT_EXEC;
		mmap->flags = MAP_PRIVATE;
	}
	mmap->path = cursor_string(&body);
	return !body.overrun;
}

bool record_decode_comm(const struct record *record, struct comm_record *comm)
{
	struct cursor body = record_body(record);

	comm->pid = cursor_pid(&body);
	comm->tid = cursor_pid(&body);
	comm->name = cursor_string(&body);
	comm->is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
	return !body.overrun;
}

bool record_decode_cgroup(const struct record *record, struct cgroup_record *cgroup)
{
	struct cursor body = record_body(record);

	cgroup->id = cursor_u64(&body);
	cgroup->path = cursor_string(&body);
	return !body.overrun;
}

bool record_decode_namespaces(const struct record *record, struct namespaces_record *namespaces)
{
	struct cursor body = record_body(record);

	namespaces->pid = (int32_t)cursor_u32(&body);
	namespaces->tid = (int32_t)cursor_u32(&body);

	uint64_t count = cursor_u64(&body);

	namespaces->count = (size_t)count;
	namespaces->links = record->data + record->size - body.left;
	return !body.overrun && count <= body.left / (2 * sizeof(uint64_t));
}

bool record_decode_task(const struct record *record, struct task_record *task)
{
	struct cursor body = record_body(record);

	task->pid = cursor_pid(&body);
	task->parent_pid = cursor_pid(&body);
	task->tid = cursor_pid(&body);
	task->parent_tid = cursor_pid(&body);
	task->time = cursor_u64(&body);
	return !body.overrun;
}

bool record_decode_lost(const struct record *record, struct lost_record *lost)
{
	struct cursor body = record_body(record);

	lost->id = record->type == RECORD_LOST ? cursor_u64(&body) : 0;
	lost->count = cursor_u64(&body);
	return !body.overrun;
}

bool record_decode_switch(const struct record *record, struct switch_record *change)
{
	struct cursor body = record_body(record);
	bool names_other = record->type == RECORD_SWITCH_CPU_WIDE;

	change->is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
	change->is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
	change->other_pid = names_other ? cursor_pid(&body) : -1;
	change->other_tid = names_other ? cursor_pid(&body) : -1;
	return !body.overrun;
}

bool record_decode_ksymbol(const struct record *record, struct ksymbol_record *ksymbol)
{
	struct cursor body = record_body(record);

	ksymbol->start = RUNTIME_ADDR(cursor_u64(&body));
	ksymbol->size = cursor_u32(&body);
	ksymbol->kind = cursor_u16(&body);
	ksymbol->is_unregister = cursor_u16(&body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
	ksymbol->name = cursor_string(&body);
	return !body.overrun;
}

bool record_decode_text_poke(const struct record *record, struct text_poke_record *poke)
{
	struct cursor body = record_body(record);

	poke->address = RUNTIME_ADDR(cursor_u64(&body));
	poke->old_bytes.size = cursor_u16(&body);
	poke->new_bytes.size = cursor_u16(&body);
	poke->old_bytes.data = cursor_take(&body, poke->old_bytes.size);
	poke->new_bytes.data = cursor_take(&body, poke->new_bytes.size);
	return !body.overrun;
}

bool record_decode_deferred(const struct record *record, struct deferred_record *deferred)
{
	struct cursor body = record_body(record);

	deferred->cookie = cursor_u64(&body);

	uint64_t length = cursor_u64(&body);

	deferred->chain = cursor_take_array(&body, length, sizeof(uint64_t));
	deferred->length = body.overrun ? 0 : (size_t)length;
	return !body.overrun;
}

#define NAMED(type) [RECORD_##type] = #type

static const char *const type_names[] = {
	NAMED(MMAP),
	NAMED(LOST),
	NAMED(COMM),
	NAMED(EXIT),
	NAMED(THROTTLE),
	NAMED(UNTHROTTLE),
	NAMED(FORK),
	NAMED(READ),
	NAMED(SAMPLE),
	NAMED(MMAP2),
	NAMED(AUX),
	NAMED(ITRACE_START),
	NAMED(LOST_SAMPLES),
	NAMED(SWITCH),
	NAMED(SWITCH_CPU_WIDE),
	NAMED(NAMESPACES),
	NAMED(KSYMBOL),
	NAMED(BPF_EVENT),
	NAMED(CGROUP),
	NAMED(TEXT_POKE),
	NAMED(AUX_OUTPUT_HW_ID),
	NAMED(CALLCHAIN_DEFERRED),
	[RECORD_HEADER_ATTR] = "ATTR",
	[RECORD_HEADER_EVENT_TYPE] = "EVENT_TYPE",
	[RECORD_HEADER_TRACING_DATA] = "TRACING_DATA",
	[RECORD_HEADER_BUILD_ID] = "BUILD_ID",
	NAMED(FINISHED_ROUND),
	NAMED(ID_INDEX),
	NAMED(AUXTRACE_INFO),
	NAMED(AUXTRACE),
	NAMED(AUXTRACE_ERROR),
	NAMED(THREAD_MAP),
	NAMED(CPU_MAP),
	NAMED(STAT_CONFIG),
	NAMED(STAT),
	NAMED(STAT_ROUND),
	NAMED(EVENT_UPDATE),
	NAMED(TIME_CONV),
	[RECORD_HEADER_FEATURE] = "FEATURE",
	NAMED(COMPRESSED),
	NAMED(FINISHED_INIT),
	NAMED(COMPRESSED2),
	NAMED(BPF_METADATA),
	NAMED(SCHEDSTAT_CPU),
	NAMED(SCHEDSTAT_DOMAIN),
};

const char *record_type_name(uint32_t type)
{
	return NAME_IN(type_names, type, "UNKNOWN");
}

const char *namespace_kind_name(size_t index)
{
	static const char *const names[] = { "net", "uts", "ipc", "pid", "user", "mnt", "cgroup" };

	return NAME_IN(names, index, "UNKNOWN");
}
