#include "capture/synthesize.h"

#include "recording/feature_encoding.h"

#include <assert.h>
#include <limits.h>
#include <sys/mman.h>

#define CODE_PIECE_SIZE (32 * KIB) /* fits in a record */

struct mmap2_build_id {
	uint8_t size, reserved[3];
	uint8_t bytes[BUILD_ID_RECORDED_MAX];
};

struct mmap2_start {
	struct perf_event_header header;
	int32_t pid, tid;
	uint64_t start, size, offset;
	union {
		struct {
			uint32_t major, minor;
			uint64_t inode, inode_generation;
		};
		struct mmap2_build_id build_id;
	};
	uint32_t protection, flags;
};

static void put_pair(struct text *out, int32_t first, int32_t second)
{
	text_put(out, (int32_t[]){ first, second }, 2 * sizeof(int32_t));
}

static void put_string(struct text *out, const char *string)
{
	size_t length = strnlen(string, PATH_MAX - 1);

	text_put(out, string, length);
	text_repeat(out, '\0', align_up(length + 1, sizeof(uint64_t)) - length);
}

static size_t begin(const struct synthesizer *to, enum perf_record_type type, uint16_t misc)
{
	struct perf_event_header header = { .type = type, .misc = misc };
	size_t start = to->out->size;

	text_put(to->out, &header, sizeof(header));
	return start;
}

static void set_size(struct text *out, size_t start)
{
	if (!out->failed)
		memcpy(out->data + start + offsetof(struct perf_event_header, size),
		       &(uint16_t){ (uint16_t)(out->size - start) }, sizeof(uint16_t));
}

/* Adds the trailer, of the fields that a plan may ask for, and fills in the size. */
static void end(const struct synthesizer *to, size_t start, int32_t pid, int32_t tid)
{
	struct text *out = to->out;
	uint64_t fields = to->tracking_event->attr.sample_type;

	put_pair(out, pid, tid);
	put_u64(out, to->time);
	if (fields & PERF_SAMPLE_CPU)
		put_pair(out, (int32_t)to->cpu, 0);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		put_u64(out, to->tracking_event->ids.items[0]);
	set_size(out, start);
}

static uint16_t misc_for(uint16_t misc, const struct mmap_record *mmap)
{
	misc &= (uint16_t)~PERF_RECORD_MISC_MMAP_BUILD_ID;
	return mmap->build_id.size ? misc | PERF_RECORD_MISC_MMAP_BUILD_ID : misc;
}

static void put_mmap2(struct text *out, uint16_t misc, const struct mmap_record *mmap)
{
	const struct build_id *id = &mmap->build_id;
	struct mmap2_start fixed = {
		.header = { .type = RECORD_MMAP2, .misc = misc_for(misc, mmap) },
		.pid = mmap->pid,
		.tid = mmap->tid,
		.start = mmap->mapping.start.value,
		.size = mmap->mapping.size,
		.offset = mmap->mapping.offset.value,
		.major = mmap->major,
		.minor = mmap->minor,
		.inode = mmap->inode,
		.inode_generation = mmap->inode_generation,
		.protection = mmap->protection,
		.flags = mmap->flags,
	};

	if (id->size) {
		fixed.build_id =
			(struct mmap2_build_id){ .size = MIN(id->size, BUILD_ID_RECORDED_MAX) };
		memcpy(fixed.build_id.bytes, id->bytes, fixed.build_id.size);
	}
	text_put(out, &fixed, sizeof(fixed));
	put_string(out, mmap->path);
}

struct error *mmap2_rewrite(struct record *record, const struct mmap_record *mmap, struct text *out)
{
	const char *old_path = (const char *)record->data + sizeof(struct mmap2_start);
	size_t trailer =
		sizeof(struct mmap2_start) + align_up(strlen(old_path) + 1, sizeof(uint64_t));
	size_t start = out->size;

	put_mmap2(out, record->misc, mmap);
	text_put(out, record->data + trailer, record->size - trailer);
	set_size(out, start);
	TRY(text_error(out));
	record->data = (const uint8_t *)out->data + start;
	record->size = (uint16_t)(out->size - start);
	record->misc = misc_for(record->misc, mmap);
	return NULL;
}

void synthesize_mmap(const struct synthesizer *to, enum cpu_mode mode,
		     const struct mmap_record *mmap)
{
	unsigned data = mmap->protection & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA;
	size_t start = to->out->size;

	put_mmap2(to->out, (uint16_t)(mode | data), mmap);
	end(to, start, mode == MODE_KERNEL ? 0 : mmap->pid, mmap->tid);
}

void synthesize_plain_mmap(const struct synthesizer *to, enum cpu_mode mode,
			   const struct mmap_record *mmap)
{
	size_t start = begin(to, RECORD_MMAP, (uint16_t)mode);

	put_pair(to->out, mmap->pid, mmap->tid);
	put_u64(to->out, mmap->mapping.start.value);
	put_u64(to->out, mmap->mapping.size);
	put_u64(to->out, mmap->mapping.offset.value);
	put_string(to->out, mmap->path);
	end(to, start, mode == MODE_KERNEL ? 0 : mmap->pid, mmap->tid);
}

void synthesize_comm(const struct synthesizer *to, const struct comm_record *comm)
{
	size_t start = begin(to, RECORD_COMM, 0);

	put_pair(to->out, comm->pid, comm->tid);
	put_string(to->out, comm->name);
	end(to, start, comm->pid, comm->tid);
}

void synthesize_fork(const struct synthesizer *to, const struct task_record *task)
{
	size_t start = begin(to, RECORD_FORK, PERF_RECORD_MISC_FORK_EXEC);

	put_pair(to->out, task->pid, task->parent_pid);
	put_pair(to->out, task->tid, task->parent_tid);
	put_u64(to->out, task->time);
	end(to, start, task->pid, task->tid);
}

void synthesize_cgroup(const struct synthesizer *to, const struct cgroup_record *cgroup)
{
	size_t start = begin(to, RECORD_CGROUP, 0);

	put_u64(to->out, cgroup->id);
	put_string(to->out, cgroup->path);
	end(to, start, 0, 0);
}

void synthesize_namespaces(const struct synthesizer *to, int32_t pid, int32_t tid,
			   const struct perf_ns_link_info links[NR_NAMESPACES])
{
	size_t start = begin(to, RECORD_NAMESPACES, 0);

	put_pair(to->out, pid, tid);
	put_u64(to->out, NR_NAMESPACES);
	text_put(to->out, links, NR_NAMESPACES * sizeof(*links));
	end(to, start, pid, tid);
}

void synthesize_ksymbol(const struct synthesizer *to, const struct ksymbol_record *ksymbol)
{
	size_t start = begin(to, RECORD_KSYMBOL, 0);
	struct {
		uint64_t start;
		uint32_t size;
		uint16_t kind, flags;
	} fixed = { ksymbol->start.value, ksymbol->size, ksymbol->kind,
		    ksymbol->is_unregister ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0 };

	text_put(to->out, &fixed, sizeof(fixed));
	put_string(to->out, ksymbol->name);
	end(to, start, 0, 0);
}

void synthesize_text_poke(const struct synthesizer *to, const struct text_poke_record *poke)
{
	size_t start = begin(to, RECORD_TEXT_POKE, MODE_KERNEL);
	uint16_t sizes[] = { (uint16_t)poke->old_bytes.size, (uint16_t)poke->new_bytes.size };
	size_t size = sizeof(sizes) + sizes[0] + sizes[1];

	put_u64(to->out, poke->address.value);
	text_put(to->out, sizes, sizeof(sizes));
	text_put(to->out, poke->old_bytes.data, sizes[0]);
	text_put(to->out, poke->new_bytes.data, sizes[1]);
	text_repeat(to->out, '\0', (size_t)align_up(size, sizeof(uint64_t)) - size);
	end(to, start, 0, 0);
}

void synthesize_code(const struct synthesizer *to, struct runtime_addr start, struct bytes code)
{
	for (size_t done = 0; done < code.size; done += CODE_PIECE_SIZE) {
		struct text_poke_record piece = {
			.address = RUNTIME_ADDR(start.value + done),
			.new_bytes = { code.data + done, MIN(code.size - done, CODE_PIECE_SIZE) },
		};

		synthesize_text_poke(to, &piece);
	}
}

static void put_word_if(struct text *out, uint64_t is_present, uint64_t word)
{
	if (is_present)
		put_u64(out, word);
}

static void put_registers(struct text *out, const struct sample_registers *registers)
{
	put_u64(out, registers->abi);
	if (registers->abi)
		text_put(out, registers->values,
			 (size_t)__builtin_popcountll(registers->mask) * sizeof(uint64_t));
}

static void put_stack(struct text *out, const struct sample *sample)
{
	size_t size = align_up(sample->user_stack.size, sizeof(uint64_t));

	put_u64(out, size);
	text_put(out, sample->user_stack.data, sample->user_stack.size);
	text_repeat(out, '\0', size - sample->user_stack.size);
	if (size)
		put_u64(out, sample->user_stack.size);
}

static void put_after_raw(struct text *out, uint64_t fields, const struct sample *sample)
{
	if (fields & PERF_SAMPLE_REGS_USER)
		put_registers(out, &sample->user_registers);
	if (fields & PERF_SAMPLE_STACK_USER)
		put_stack(out, sample);
	put_word_if(out, fields & PERF_SAMPLE_WEIGHT_TYPE,
		    sample->weight | (uint64_t)sample->instruction_latency << 32 |
			    (uint64_t)sample->pipeline_cycles << 48);
	put_word_if(out, fields & PERF_SAMPLE_DATA_SRC, sample->data_source);
	put_word_if(out, fields & PERF_SAMPLE_TRANSACTION, sample->transaction);
	if (fields & PERF_SAMPLE_REGS_INTR)
		put_registers(out, &sample->interrupt_registers);
	put_word_if(out, fields & PERF_SAMPLE_PHYS_ADDR, sample->physical_address);
	put_word_if(out, fields & PERF_SAMPLE_CGROUP, sample->cgroup);
	put_word_if(out, fields & PERF_SAMPLE_DATA_PAGE_SIZE, sample->data_page_size);
	put_word_if(out, fields & PERF_SAMPLE_CODE_PAGE_SIZE, sample->code_page_size);
}

void synthesize_sample(struct text *out, const struct event *event, enum cpu_mode mode,
		       const struct sample *sample)
{
	size_t start = begin(&(struct synthesizer){ out }, RECORD_SAMPLE, (uint16_t)mode);
	uint64_t fields = event->attr.sample_type;

	assert(!(fields & (PERF_SAMPLE_READ | PERF_SAMPLE_BRANCH_STACK)));
	if (fields & PERF_SAMPLE_IDENTIFIER)
		put_u64(out, sample->id ?: event->ids.items[0]);
	put_u64(out, sample->ip.value);
	put_pair(out, sample->pid, sample->tid);
	put_u64(out, sample->time);
	put_word_if(out, fields & PERF_SAMPLE_ADDR, sample->addr.value);
	if (fields & PERF_SAMPLE_CPU)
		put_pair(out, (int32_t)sample->cpu, 0);
	put_word_if(out, fields & PERF_SAMPLE_PERIOD, sample->period);
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		put_u64(out, sample->chain_length);
		text_put(out, sample->chain, sample->chain_length * sizeof(uint64_t));
	}
	if (fields & PERF_SAMPLE_RAW) {
		text_put(out, &(uint32_t){ (uint32_t)sample->raw.size }, sizeof(uint32_t));
		text_put(out, sample->raw.data, sample->raw.size);
	}
	put_after_raw(out, fields, sample);
	set_size(out, start);
}

void synthesize_pause(const struct synthesizer *to, bool begins)
{
	size_t start = begin(to, RECORD_LOST_SAMPLES, begins ? MISC_PAUSE_BEGINS : MISC_PAUSE_ENDS);

	put_u64(to->out, 0);
	end(to, start, 0, 0);
}

void synthesize_lost(const struct synthesizer *to, uint64_t count)
{
	size_t start = begin(to, RECORD_LOST, 0);

	put_u64(to->out, to->tracking_event->ids.items[0]);
	put_u64(to->out, count);
	end(to, start, 0, 0);
}

void synthesize_lost_samples(const struct synthesizer *to, uint64_t count)
{
	size_t start = begin(to, RECORD_LOST_SAMPLES, 0);

	put_u64(to->out, count);
	end(to, start, 0, 0);
}
