/*
 * A JIT compiler that obeys its arguments. All its code is at one address, and while it runs the
 * thread has the code's name, so each sample says what it should be called.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#if defined(__x86_64__)
static const unsigned char countdown[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3, 0x90, 0x90 };
#else
static const uint32_t countdown[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#endif

static char *code, map_path[32];
static int map, dump;

static uint64_t now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static void put(int fd, const void *data, size_t size)
{
	if (write(fd, data, size) != (ssize_t)size)
		exit(1);
}

static void open_map(int flags)
{
	map = open(map_path, O_WRONLY | O_CREAT | flags, 0644);
}

static void open_dump(void)
{
	uint32_t header[10] = { 0x4a695444, 1, sizeof(header), 0, 0, (uint32_t)getpid() };
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	dump = open(path, O_RDWR | O_CREAT | O_TRUNC, 0644);
	put(dump, header, sizeof(header));
	if (mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, dump, 0) == MAP_FAILED)
		exit(1);
}

static void load(const char *name, const char *start)
{
	static uint64_t index;
	struct {
		uint32_t type, size;
		uint64_t time, ids, mapping, start, code_size, index;
	} head = { .size = (uint32_t)(sizeof(head) + strlen(name) + 1 + sizeof(countdown)),
		   .time = now(CLOCK_MONOTONIC),
		   .start = (uintptr_t)start,
		   .code_size = sizeof(countdown),
		   .index = index++ };

	put(dump, &head, sizeof(head));
	put(dump, name, strlen(name) + 1);
	put(dump, countdown, sizeof(countdown));
}

static void run(const char *name)
{
	uint64_t end = now(CLOCK_THREAD_CPUTIME_ID) + 15000000;

	prctl(PR_SET_NAME, name);
	while (now(CLOCK_THREAD_CPUTIME_ID) < end)
		((void (*)(long))code)(1000000);
	prctl(PR_SET_NAME, "runtime");
}

/* Until a line comes on standard input. */
static void run_until_told(const char *name)
{
	while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 20) == 0)
		run(name);
	getchar();
}

/* Keeps running its code, while its dump grows by code that never runs. */
static void churn(void)
{
	while (poll(&(struct pollfd){ STDIN_FILENO, POLLIN }, 1, 0) == 0) {
		((void (*)(long))code)(1000000);
		load("idle", code + sizeof(countdown));
	}
}

/* Until the file $RECORDING holds the text. */
static void await(const char *text, size_t size)
{
	static char contents[1 << 24];
	int fd = open(getenv("RECORDING"), O_RDONLY);

	for (size_t filled = 0; !memmem(contents, filled, text, size); usleep(2000)) {
		ssize_t got = read(fd, contents + filled, sizeof(contents) - filled);

		filled += got > 0 ? (size_t)got : 0;
		fd = fd < 0 ? open(getenv("RECORDING"), O_RDONLY) : fd;
	}
	close(fd);
}

/* Waits for a whole look by the recorder: the first to see a line may have begun earlier. */
static void sync_with_recorder(void)
{
	for (int i = 0; i < 2; i++) {
		char line[64];
		int size = snprintf(line, sizeof(line), "1 1 sync %" PRIu64 "\n",
				    now(CLOCK_MONOTONIC));

		put(map, line, (size_t)size);
		await(line, (size_t)size);
	}
}

/* As stdio flushes a full buffer. The recorder has seen it on return. */
static void list_in_block(const char *name)
{
	char block[4096], line[64];
	size_t size = (size_t)snprintf(line, sizeof(line), "%p %zx %s\n", (void *)code,
				       sizeof(countdown), name);

	memset(block, '\n', sizeof(block));
	memcpy(block, line, size);
	put(map, block, sizeof(block));
	await(line, size);
}

static void announce_map(void)
{
	snprintf(map_path, sizeof(map_path), "/tmp/perf-%d.map", getpid());
	fprintf(stderr, "%s\n", map_path);
}

static void become(uid_t user)
{
	if (setuid(user) != 0)
		exit(1);
}

static int run_shell(const char *script)
{
	/* NOLINTNEXTLINE(cert-env33-c): the test wrote the script */
	return setenv("MAP", map_path, 1) == 0 && system(script) == 0;
}

static void obey(const char *word)
{
	const char *name = strchr(word, '=') ? strchr(word, '=') + 1 : "";

	if (!strcmp(word, "map"))
		open_map(O_TRUNC);
	else if (!strcmp(word, "append"))
		open_map(O_APPEND);
	else if (!strcmp(word, "unlink"))
		unlink(map_path);
	else if (!strcmp(word, "dump"))
		open_dump();
	else if (!strcmp(word, "sync"))
		sync_with_recorder();
	else if (!strcmp(word, "scribble"))
		memset(code, 0, sizeof(countdown));
	else if (!strcmp(word, "nap"))
		usleep(100000);
	else if (!strcmp(word, "pause"))
		getchar();
	else if (!strncmp(word, "list=", 5))
		dprintf(map, "%p %zx %s\n", (void *)code, sizeof(countdown), name);
	else if (!strncmp(word, "block=", 6))
		list_in_block(name);
	else if (!strncmp(word, "load=", 5))
		load(name, code);
	else if (!strcmp(word, "churn"))
		churn();
	else if (!strncmp(word, "run=", 4))
		run(name);
	else if (!strncmp(word, "until=", 6))
		run_until_told(name);
	else if (!strncmp(word, "say=", 4))
		fprintf(stderr, "%s\n", name);
	else if (!strncmp(word, "user=", 5))
		become((uid_t)atoi(name));
	else if (strncmp(word, "sh=", 3) != 0 || !run_shell(name))
		exit(1);
}

/* $CODE_MAP is `shared` or `private` for code in a vast memfd, which is never mapped writable. */
static void map_code(void)
{
	const char *kind = getenv("CODE_MAP");
	const off_t offset = 1 << 16;
	void *address = (void *)0x70000000;

	if (kind) {
		int fd = memfd_create("code", MFD_CLOEXEC);
		int flags = strcmp(kind, "shared") != 0 ? MAP_PRIVATE : MAP_SHARED;

		if (ftruncate(fd, offset << 20) != 0 ||
		    pwrite(fd, countdown, sizeof(countdown), offset) < 0)
			exit(1);
		code = mmap(address, 4096, PROT_READ | PROT_EXEC, flags | MAP_FIXED_NOREPLACE, fd,
			    offset);
		return;
	}
	code = mmap(address, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	memcpy(code, countdown, sizeof(countdown));
}

/* A child obeys what stands between ( and ), while its parent goes on until `wait`. */
int main(int count, char **words)
{
	map_code();
	__builtin___clear_cache(code, code + sizeof(countdown));
	announce_map();
	for (int i = 1; i < count && strcmp(words[i], ")") != 0; i++) {
		if (!strcmp(words[i], "exec"))
			execv("/proc/self/exe", words + i);
		else if (!strcmp(words[i], "wait"))
			wait(NULL);
		else if (strcmp(words[i], "(") != 0)
			obey(words[i]);
		else if (fork() == 0)
			announce_map();
		else
			while (strcmp(words[i], ")") != 0)
				i++;
	}
	return 0;
}
