#include "cli/process/objdump.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

struct objdump_child {
	pid_t pid;
	int output[2]; /* the pipe from its standard output */
	int errors;    /* its standard error: a memfd, so it never blocks */
};

static void close_if_open(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

static void child_close(struct objdump_child *child)
{
	close_if_open(&child->output[0]);
	close_if_open(&child->output[1]);
	close_if_open(&child->errors);
}

/* Copies the environment with LC_ALL=C, because objdump's output is parsed as English. */
static const char **environment_in_english(struct arena *arena)
{
	size_t count = 0;

	while (environ[count])
		count++;

	const char **copy = arena_array(arena, count + 2, sizeof(*copy)), **next = copy;

	for (size_t i = 0; copy && i < count; i++)
		if (!starts_with(environ[i], "LC_ALL="))
			*next++ = environ[i];
	if (copy)
		*next = "LC_ALL=C";
	return copy;
}

static struct error *start(struct objdump_child *child, const char *program,
			   const char *const *arguments, int fd)
{
	AUTO(arena_free) struct arena arena = { 0 };
	const char **environment = TRY_ALLOC(environment_in_english(&arena));
	posix_spawn_file_actions_t actions;
	size_t count = 0;

	while (arguments[count])
		count++;

	const char **command = TRY_ALLOC(arena_array(&arena, count + 2, sizeof(*command)));

	command[0] = program;
	memcpy(command + 1, arguments, count * sizeof(*command));
	if (posix_spawn_file_actions_init(&actions) != 0)
		return error_no_memory();

	/* Duplicating a descriptor onto itself keeps it open across exec. */
	bool is_ready = posix_spawn_file_actions_adddup2(&actions, fd, fd) == 0 &&
			posix_spawn_file_actions_adddup2(&actions, child->output[1], 1) == 0 &&
			posix_spawn_file_actions_adddup2(&actions, child->errors, 2) == 0;
	int errnum = is_ready ? posix_spawnp(&child->pid, program, &actions, NULL,
					     (char *const *)command, (char *const *)environment)
			      : ENOMEM;

	posix_spawn_file_actions_destroy(&actions);
	if (errnum)
		return error_new(
			ERROR_UNSUPPORTED,
			"cannot run %s: %s; install the package binutils, or use --objdump",
			program, strerror(errnum));
	return NULL;
}

static struct error *copy_output(int fd, struct sink *output)
{
	char buffer[64 * KIB];
	ssize_t size;

	while ((size = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof(buffer)))) > 0)
		TRY(output->write(output, buffer, (size_t)size));
	return size < 0 ? error_system(errno, "cannot read objdump's output") : NULL;
}

static struct error *finish(struct objdump_child *child)
{
	char message[256] = "";
	int status = 0;

	close_if_open(&child->output[0]);
	if (TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0)) < 0)
		return error_system(errno, "cannot wait for objdump");
	if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
		return NULL;
	if (pread(child->errors, message, sizeof(message) - 1, 0) <= 0)
		return error_new(ERROR_BAD_INPUT, "objdump failed without a message");
	return error_new(ERROR_BAD_INPUT, "objdump failed: %.*s", (int)strcspn(message, "\n"),
			 message);
}

static struct error *run(struct objdump *objdump, const char *const *arguments, int fd,
			 struct sink *output)
{
	const struct objdump_process *self = container_of(objdump, struct objdump_process, objdump);
	AUTO(child_close) struct objdump_child child = { .output = { -1, -1 } };

	child.errors = memfd_create("objdump", MFD_CLOEXEC);
	if (child.errors < 0 || pipe2(child.output, O_CLOEXEC) != 0)
		return error_system(errno, "cannot run %s", self->program);
	TRY(start(&child, self->program, arguments, fd));
	close_if_open(&child.output[1]);

	struct error *error = copy_output(child.output[0], output);

	return error_first(error, finish(&child));
}

struct objdump_process objdump_process_of(const char *program)
{
	return (struct objdump_process){ { run }, program };
}
