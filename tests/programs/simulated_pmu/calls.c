/*
 * The calls that the simulator takes over. It reads the file $SIMULATED_MACHINE:
 *
 *   machine LINUX-VERSION ONLINE-CPUS
 *   pmu DRIVER TYPE COUNTERS PRECISION CPUS
 *   count TYPE CONFIG VALUE ENABLED RUNNING     what each descriptor of that event reads
 *
 * and appends to the file $SIMULATED_LOG:
 *
 *   open SERIAL THREAD CPU LEADER-SERIAL ERRNO PMU-TYPE ATTR-IN-HEX
 *   use SERIAL RING-SIZE                        it was read, or mapped, or given another's ring
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "simulator.h"

enum {
	MAX_COUNTS = 64,
	SHORTEST_PERIOD_NS = 100000,
};

#define REAL(function)                                          \
	({                                                      \
		static typeof(function) *next_;                 \
		next_ ?: (next_ = dlsym(RTLD_NEXT, #function)); \
	})

static struct simulated_machine machine;
static struct chosen_count {
	unsigned type;
	unsigned long long config, value, enabled, running;
} counts[MAX_COUNTS];
static size_t count_count;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct simulated_event events[MAX_FDS]; /* by descriptor */
static int fd_end;
static unsigned serial;

static void load_machine(void)
{
	FILE *file = fopen(getenv("SIMULATED_MACHINE"), "re");
	struct simulated_pmu *pmu = machine.pmus;
	struct chosen_count *count = counts;

	if (!file || fscanf(file, "machine %u %256s ", &machine.linux_version, machine.online) != 2)
		abort();
	while (fscanf(file, "pmu %31s %u %u %u %256s ", pmu->driver, &pmu->type, &pmu->counters,
		      &pmu->precision, pmu->cpus) == 5)
		pmu++;
	while (fscanf(file, "count %u %llu %llu %llu %llu ", &count->type, &count->config,
		      &count->value, &count->enabled, &count->running) == 5)
		count++;
	machine.pmu_count = (size_t)(pmu - machine.pmus);
	count_count = (size_t)(count - counts);
	fclose(file);
}

static void log_line(const char *format, ...)
{
	int fd = open(getenv("SIMULATED_LOG"), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
	va_list arguments;

	va_start(arguments, format);
	vdprintf(fd, format, arguments);
	va_end(arguments);
	REAL(close)(fd);
}

static struct simulated_event *event_of(int fd)
{
	return fd >= 0 && fd < fd_end && events[fd].serial ? &events[fd] : NULL;
}

const struct simulated_event *simulated_event_by_id(uint64_t id)
{
	for (int fd = 0; fd < fd_end; fd++)
		if (events[fd].serial && events[fd].id == id)
			return &events[fd];
	return NULL;
}

static long open_real(struct perf_event_attr *attr, int thread, int cpu, int group, long flags)
{
	return REAL(syscall)(SYS_perf_event_open, attr, thread, cpu, group, flags);
}

static bool real_machine_has(int cpu)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY };
	long fd = open_real(&attr, -1, cpu, -1, 0);

	return fd >= 0 && REAL(close)((int)fd) == 0;
}

/* `given` may be longer than the attributes that this file knows. */
static long open_stand_in(struct simulated_event *event, const struct perf_event_attr *given,
			  int group, long flags)
{
	union {
		struct perf_event_attr attr;
		char bytes[256];
	} stand_in = { .bytes = "" };
	struct perf_event_attr *attr = &stand_in.attr;

	memcpy(attr, given, given->size ?: PERF_ATTR_SIZE_VER0);
	event->is_idle = event->cpu >= 0 && !real_machine_has(event->cpu);
	if (event->pmu) {
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_CPU_CLOCK;
		attr->config1 = attr->config2 = attr->precise_ip = 0;
		attr->exclude_callchain_kernel |= attr->exclude_kernel;
		if (attr->sample_regs_intr & XMM_REGISTERS)
			attr->sample_regs_intr = (uint32_t)attr->sample_regs_intr ?: 1;
		if (!attr->freq && attr->sample_period && attr->sample_period < SHORTEST_PERIOD_NS)
			attr->sample_period = SHORTEST_PERIOD_NS;
		if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
			attr->sample_type ^= PERF_SAMPLE_BRANCH_STACK |
					     (~attr->sample_type & PERF_SAMPLE_CALLCHAIN);
	}
	if (event->is_idle && !(attr->sample_type & PERF_SAMPLE_BRANCH_STACK)) {
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_DUMMY;
		attr->mmap = attr->mmap2 = attr->mmap_data = attr->comm = attr->task = false;
		attr->context_switch = attr->namespaces = attr->cgroup = false;
		attr->ksymbol = attr->bpf_event = attr->text_poke = false;
	}
	return open_real(attr, event->thread, event->is_idle ? 0 : event->cpu, group, flags);
}

static void adopt(int fd, const struct simulated_event *opened)
{
	struct simulated_event *event = &events[fd], *last = opened->leader;

	if (fd >= MAX_FDS)
		abort();
	*event = *opened;
	REAL(ioctl)(fd, PERF_EVENT_IOC_ID, &event->id);
	fd_end = fd < fd_end ? fd_end : fd + 1;
	if (opened->leader == opened) {
		event->leader = event;
		return;
	}
	while (last->next_member)
		last = last->next_member;
	last->next_member = event;
}

static long open_event(const struct perf_event_attr *attr, int thread, int cpu, int group,
		       long flags)
{
	struct simulated_event event = { ++serial, *attr, thread, cpu };
	char hex[2 * sizeof(*attr) + 1];
	long fd = -1;

	if (!machine.linux_version)
		load_machine();
	event.leader = event_of(group) ?: &event;
	if (flags & PERF_FLAG_PID_CGROUP)
		event.thread = -1;

	int refusal = flags < 0 ? EINVAL : kernel_admit(&machine, &event);

	event.thread = thread;
	if (!refusal && (fd = open_stand_in(&event, attr, group, flags)) < 0)
		refusal = errno;
	if (fd >= 0)
		adopt((int)fd, &event);
	for (size_t i = 0; i < sizeof(*attr); i++)
		sprintf(hex + 2 * i, "%02x", ((const uint8_t *)attr)[i]);
	log_line("open %u %d %d %u %d %u %s\n", event.serial, thread, cpu, event.leader->serial,
		 refusal, event.pmu ? event.pmu->type : 0, hex);
	errno = refusal ?: errno;
	return fd;
}

long syscall(long number, ...)
{
	va_list list;
	long word[6];

	va_start(list, number);
	for (size_t i = 0; i < 6; i++)
		word[i] = va_arg(list, long);
	va_end(list);
	if (number != SYS_perf_event_open)
		return REAL(syscall)(number, word[0], word[1], word[2], word[3], word[4], word[5]);
	pthread_mutex_lock(&lock);

	long fd = open_event((void *)word[0], (int)word[1], (int)word[2], (int)word[3], word[4]);

	pthread_mutex_unlock(&lock);
	return fd;
}

int close(int fd)
{
	struct simulated_event *event = event_of(fd);

	if (event) {
		pthread_mutex_lock(&lock);
		for (struct simulated_event *each = event->leader; each; each = each->next_member)
			if (each->next_member == event)
				each->next_member = event->next_member;
		for (struct simulated_event *next = event->leader == event ? event : NULL; next;) {
			struct simulated_event *orphan = next;

			next = orphan->next_member;
			orphan->leader = orphan;
			orphan->next_member = NULL;
		}
		event->serial = 0;
		pthread_mutex_unlock(&lock);
	}
	return REAL(close)(fd);
}

/* A flight recorder's ring is read-only, and is shown as it is. */
void *mmap64(void *address, size_t size, int protection, int flags, int fd, off64_t offset)
{
	struct simulated_event *event = event_of(fd);
	size_t page = (size_t)getpagesize();

	if (event)
		log_line("use %u %zu\n", event->serial, size - page);
	if (!event || !(protection & PROT_WRITE))
		return REAL(mmap64)(address, size, protection, flags, fd, offset);

	void *real = REAL(mmap64)(NULL, event->is_idle ? 2 * page : size, protection, flags, fd, 0);

	if (real == MAP_FAILED)
		return real;
	event->shown_ring =
		REAL(mmap64)(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	event->shown_ring->data_offset = page;
	event->shown_ring->data_size = size - page;
	event->real_ring = real;
	return event->shown_ring;
}

void *mmap(void *address, size_t size, int protection, int flags, int fd, off_t offset)
{
	return mmap64(address, size, protection, flags, fd, offset);
}

int munmap(void *address, size_t size)
{
	for (struct simulated_event *event = events; event < events + fd_end; event++) {
		if (event->shown_ring != address)
			continue;
		pthread_mutex_lock(&lock);
		REAL(munmap)(event->real_ring, event->is_idle ? 2 * (size_t)getpagesize() : size);
		event->real_ring = event->shown_ring = NULL;
		pthread_mutex_unlock(&lock);
	}
	return REAL(munmap)(address, size);
}

/* A recorder reads its rings after it has waited, and after it has stopped its events. */
static int after_forwarding(int result)
{
	pthread_mutex_lock(&lock);
	for (const struct simulated_event *event = events; event < events + fd_end; event++)
		if (event->real_ring && !event->is_idle)
			ring_forward(event);
	pthread_mutex_unlock(&lock);
	return result;
}

int poll(struct pollfd *fds, nfds_t count, int timeout)
{
	return after_forwarding(REAL(poll)(fds, count, timeout));
}

int ioctl(int fd, unsigned long request, ...)
{
	struct simulated_event *event = event_of(fd);
	va_list list;

	va_start(list, request);

	void *argument = va_arg(list, void *);

	va_end(list);
	if (event && request == PERF_EVENT_IOC_SET_OUTPUT)
		log_line("use %u 0\n", event->serial);

	int result = REAL(ioctl)(fd, request, argument);

	return event && request == PERF_EVENT_IOC_DISABLE ? after_forwarding(result) : result;
}

static const struct chosen_count *count_of(const struct simulated_event *event)
{
	for (size_t i = 0; i < count_count; i++)
		if (counts[i].type == event->attr.type && counts[i].config == event->attr.config)
			return &counts[i];
	return NULL;
}

/* A group has the times of its leader. */
static void choose_reading(const struct simulated_event *event, uint64_t *words)
{
	uint64_t format = event->attr.read_format, *value = words++;
	const struct chosen_count *count = count_of(event->leader);

	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED) {
		*words = count ? count->enabled : *words;
		words++;
	}
	if (format & PERF_FORMAT_TOTAL_TIME_RUNNING) {
		*words = count ? count->running : *words;
		words++;
	}
	if (!(format & PERF_FORMAT_GROUP)) {
		*value = (count = count_of(event)) ? count->value : *value;
		return;
	}
	for (event = event->leader; event; event = event->next_member) {
		*words = (count = count_of(event)) ? count->value : *words;
		words += 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	}
}

ssize_t read(int fd, void *buffer, size_t size)
{
	ssize_t result = REAL(read)(fd, buffer, size);
	const struct simulated_event *event = event_of(fd);

	if (event && result > 0) {
		log_line("use %u 0\n", event->serial);
		choose_reading(event, buffer);
	}
	return result;
}

/* _FORTIFY_SOURCE calls these instead. */
ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room)
{
	return size <= room ? read(fd, buffer, size) : (abort(), -1);
}

int __poll_chk(struct pollfd *fds, nfds_t count, int timeout, size_t room)
{
	return count * sizeof(*fds) <= room ? poll(fds, count, timeout) : (abort(), -1);
}
