/* The flags of perf that have nothing to do here. None may change what a script gets. */
#include "cli/flags/perf_flags.h"

const struct perf_flag_row moot_perf_flags[] = {
	{ "record", "--aio[=N]", "a second thread always does the slow work" },
	{ "record", "--threads[=SPEC]", "one thread drains all rings, into one file" },
	{ "record", "--affinity node|cpu", "the scheduler places the recorder" },
	{ "record", "--mmap-flush SIZE", "rings are always drained whole" },
	{ "record", "--no-buffering", "rings are drained several times a second" },
	{ "record,top", "-r, --realtime N",
	  "the recorder keeps its priority, and reports lost samples" },
	{ "record,top,trace", "--proc-map-timeout N", "maps are always read to their end" },
	{ "record,top", "--num-thread-synthesize N", "one thread reads /proc" },
	{ "record", "--synth WHAT", "what runs already is always described" },
	{ "record,top", "--no-bpf-event", "following BPF programs takes no extra thread or time" },
	{ "record", "--off-cpu-thresh N", "every wait is kept, however short" },
	{ "record", "--clang-path FILE", "no event is compiled" },
	{ "record", "--clang-opt OPTIONS", "no event is compiled" },
	{ "top", "--overwrite", "rings are drained all the time" },
	{ "top", "--force", "no file is refused for its owner" },
	{ "buildid-cache", "-f, --force", "no file is refused for its owner" },

	{ "report,annotate,top", "--objdump FILE", "no other program disassembles" },
	{ "report,annotate,script,top", "--addr2line FILE", "the reader of DWARF is built in" },
	{ "report", "--addr2line-style STYLE", "the reader of DWARF is built in" },
	{ "report,script,inject", "--unwind-style STYLE", "the unwinder is built in" },
	{ "report", "--disable-order", "time order is cheap, and names depend on it" },
	{ "inject", "-j, --jit",
	  "every verb names JIT code from its log, which must stay in place" },

	{ "lock contention", "-M, --map-nr-entries N", "there is no BPF map to fill" },
	{ "trace", "--bpf-summary", "the summary is made without BPF" },
	{ "trace", "--sort-events", "events are always taken in time order" },
	{ "trace", "-T, --comm, --show-cpu, --force-btf, --libtraceevent_print",
	  "these shape the line of each call, and not the summary" },
	{ 0 },
};

const struct perf_flag_row granted_perf_flags[] = {
	{ "record", "-T, --timestamp", "times are always recorded" },
	{ "record", "--buildid-mmap", "maps always hold build-ids" },
	{ "record", "--buildid-all", "every object gets its build-id" },
	{ "report,annotate,script,top", "--demangle-kernel",
	  "kernel names are demangled with all others, unless --no-demangle is given" },
	{ "report,annotate,diff", "-m, --modules", "the symbols of modules are always read" },
	{ "annotate", "--stdio2", "there is one text form, that of --stdio", .acts_as = "--stdio" },
	{ "annotate", "--skip-empty", "events without samples are always left out" },
	{ "script", "--merge-callchains", "deferred call chains always join their samples" },
	{ "script", "-a, --all-cpus", "the samples of every recorded CPU are printed" },
	{ "trace", "--syscalls", "system calls are all that is traced" },
	{ 0 },
};
