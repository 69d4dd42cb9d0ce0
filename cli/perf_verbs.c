#include "cli/perf_verbs.h"

#include "base/scan.h"
#include "base/text.h"

struct perf_verb_row {
	const char *words; /* a word may have alternatives, between bars */
	const char *way;   /* NULL if we have none */
	const char *same;  /* optional: our verb that does just this, with the same flags */
};

/* Only a precise event has a load's address, source and latency. */
#define RECORD_LOADS "use `record -d -W -e mem-loads:P`, or on AMD `record -a -d -W -e ibs_op//`"

/* The first row that fits is taken. */
static const struct perf_verb_row rows[] = {
	{ "probe", "probes need no set-up: give -e uprobe:PATH:FUNCTION or -e kprobe:FUNCTION to "
		   "`record` or `stat`" },
	{ "mem record", RECORD_LOADS },
	{ "mem", RECORD_LOADS ", then `report --mem-mode`" },
	{ "c2c", RECORD_LOADS ", then `report --mem-mode --sort dcacheline,snoop,sym`" },
	{ "ftrace", "for a function's latency, use `latency -e kprobe:FUNCTION`" },
	{ "kallsyms", "use `resolve NAME`" },
	{ "test", "`check kallsyms` and `check code-reading` test this machine" },
	{ "timechart", "use `sched record`, then `sched timehist` or `export --format firefox`" },
	{ "kmem",
	  "use `record -g -e kmem:kmalloc`, then `report -s call_site --weight-by bytes_alloc`" },
	{ "kwork", "record the tracepoints that begin and end the work, and use `report --span`" },
	{ "daemon", "run `record --switch-output` or `record --overwrite` as a service" },
	{ "config", "no file of settings is read: give flags" },
	{ "bench|iostat", NULL },
	{ "check feature", NULL },

	{ "sched|lock script", .same = "script" },
	{ "sched map", "use `sched timehist -V`" },
	{ "sched stats", "use `sched record`, then `sched timehist -s`" },
	{ "sched replay", NULL },
	{ "lock report", "use `lock contention -l`" },
	{ "lock info", "use `lock contention -t` for the threads, or -l for the locks" },
	{ "kvm stat", "use `record -a -e kvm:kvm_exit,kvm:kvm_entry`, then "
		      "`report --span kvm:kvm_exit,kvm:kvm_entry -s exit_reason`" },

	{ "script report flamegraph", .same = "flamegraph" },
	{ "script flamegraph", "use `record -g`, then `flamegraph`" },
	{ "script report gecko", "use `export --format firefox`" },
	{ "script gecko", "use `record -g`, then `export --format firefox`" },
	{ "script report stackcollapse", "use `export --format folded`" },
	{ "script report export-to-sqlite|export-to-postgresql", "use `export --format parquet`" },
	{ "script report syscall-counts|syscall-counts-by-pid|failed-syscalls|failed-syscalls-by-pid",
	  "use `trace -s --errno-summary -i FILE`" },
	{ "script syscall-counts|syscall-counts-by-pid|failed-syscalls|failed-syscalls-by-pid|sctop",
	  "use `trace -s --errno-summary`" },
	{ "script report task-analyzer|sched-migration", "use `sched timehist -M`" },
	{ "script report futex-contention",
	  "use `record --off-cpu`, then `report --event offcpu-time`" },
	{ "script report", "pipe `script --json` to a program of yours" },
	{ "script record", "give the script's events to `record -e`" },

	{ "--debug|--debug-file", "give -v after the verb" },
	{ "-p|--paginate", "text for a terminal is always paged" },
	{ "--list-cmds|--list-opts", "`perfsym --help` lists the verbs" },
	{ "--exec-path|--html-path|--debugfs-dir", NULL },
};

/* Returns how many words the row has, or 0 if the command line does not begin with them. */
static size_t match_row(const struct perf_verb_row *row, char *const *words)
{
	size_t count = 0;

	for (struct slice rest = slice_of(row->words); rest.size; count++)
		if (!words[count] || !slice_lists(slice_cut(&rest, ' '), '|', words[count]))
			return 0;
	return count;
}

static struct error *refuse(const struct perf_verb_row *row, char *const *words, size_t count)
{
	AUTO(text_free) struct text typed = { 0 };

	for (size_t i = 0; i < count; i++)
		text_printf(&typed, "%s%s", i ? " " : "", words[i]);
	TRY(text_error(&typed));
	return error_new(ERROR_USAGE, "perf's `%s` is not supported; %s", text_string(&typed),
			 row->way ?: "`perfsym --help` lists the verbs");
}

struct error *perf_verb_translate(char ***words)
{
	for (const struct perf_verb_row *row = rows; row < rows + ARRAY_SIZE(rows); row++) {
		size_t count = match_row(row, *words);

		if (!count)
			continue;
		if (!row->same)
			return refuse(row, *words, count);
		*words += count - 1;
		**words = (char *)row->same;
		break;
	}
	return NULL;
}
