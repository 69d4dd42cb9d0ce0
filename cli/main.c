#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include "cli/console.h"
#include "cli/flags/help.h"
#include "cli/process/signals.h"
#include "cli/run.h"

static bool is_any(const char *word, const char *verb, const char *letter)
{
	return streq(word, verb) || streq(word, letter) ||
	       (starts_with(word, "--") && streq(word + 2, verb));
}

/* Takes --no-pager and --buildid-dir, which perf accepts before the verb, and returns the rest. */
static char **take_leading_flags(char **words, struct common_options *common)
{
	for (; *words; words++) {
		if (streq(*words, "--no-pager"))
			common->no_pager = true;
		else if (streq(*words, "--buildid-dir") && words[1])
			common->search.buildid_dir = *++words;
		else
			break;
	}
	return words;
}

static struct error *run_command(char **words, struct invocation *invocation)
{
	AUTO(text_free) struct text text = { 0 };

	words = take_leading_flags(words, invocation->common);
	if (*words && is_any(*words, "help", "-h")) {
		invocation->common->help = true;
		words++;
	}

	if (!*words)
		help_put_overview(&text);
	else if (is_any(*words, "version", "-v"))
		text_puts(&text, "perfsym version " PERFSYM_VERSION "\n");
	else
		return run_verb(words, invocation);
	return text_flush(&text, console_output());
}

/*
 * Makes malloc keep freed memory: large tables come and go, and faulting in a fresh page costs far
 * more than reusing one. The largest are still given back, since nothing later would fit their
 * gaps.
 */
static void keep_freed_memory(void)
{
#ifdef M_MMAP_THRESHOLD
	mallopt(M_MMAP_THRESHOLD, 8 * MIB);
	mallopt(M_TRIM_THRESHOLD, 64 * MIB);
	mallopt(M_TOP_PAD, MIB);
	/* Each arena keeps what was freed in it, and by default every thread gets its own. */
	mallopt(M_ARENA_MAX, 16);
#endif
}

/*
 * A descriptor of ours would take the number of a standard one that is closed, and pass for it.
 * With these in their place, input and output still fail, and messages are dropped.
 */
static void fill_closed_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", (fd == STDERR_FILENO ? O_WRONLY : O_PATH) | O_CLOEXEC);
}

int main(int count, char **words)
{
	struct common_options common = { 0 };
	struct invocation invocation = { .common = &common };

	fill_closed_descriptors();
	keep_freed_memory();
	signals_install();
	libbpf_set_print(NULL); /* its complaints would bypass our warnings */

	AUTO(error_freep) struct error *error = run_command(words + (count > 0), &invocation);

	console_finish();
	/* EPIPE is no failure: the reader, such as `head`, has all the output that it wants. */
	if (!error || error->errnum == EPIPE)
		return invocation.exit_status;
	console_print_error(error);
	return error->code == ERROR_USAGE ? EXIT_USAGE : EXIT_ERROR;
}
