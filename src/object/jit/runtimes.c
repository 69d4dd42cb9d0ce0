#include "object/jit/runtimes.h"

#include <fnmatch.h>

#include "base/file.h"

/* Compilers come before interpreters, which generate little code and often embed a compiler. */
static const struct language_runtime runtimes[] = {
	{
		.name = "Java",
		.command = "java ",
		.files = { "libjvm.so*" },
		.log = { "+DumpPerfMapAtExit",
			 "run java (17 or later) with "
			 "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit" },
		.frame_pointers = { "+PreserveFramePointer",
				    "run java with -XX:+PreserveFramePointer" },
		.before_pid = "jcmd ",
		.after_pid = " Compiler.perfmap",
	},
	{
		.name = ".NET",
		.files = { "libcoreclr.so*", "memfd:doublemapper*" },
		.log = { "DOTNET_PerfMapEnabled=1", "run it with DOTNET_PerfMapEnabled=1" },
		.is_unbuffered = true,
		.no_precompiled_code = "DOTNET_ReadyToRun=0",
	},
	{
		.name = "node",
		.files = { "node", "nodejs", "libnode.so*" },
		.log = { "--perf-basic-prof",
			 "run node with --perf-basic-prof --interpreted-frames-native-stack" },
	},
	{
		.name = "Python",
		.files = { "python3.1[2-9]*", "libpython3.1[2-9]*" },
		.log = { "-X perf", "run python with -X perf" },
		.is_interpreter = true,
	},
	{
		/* The copy in a virtual environment has no version in its name. */
		.name = "Python",
		.files = { "python", "python3" },
		.log = { "-X perf", "if it is 3.12 or later, run python with -X perf" },
		.is_interpreter = true,
	},
};

const struct language_runtime *runtime_in_file(const char *path)
{
	const char *name = path_base_name(path);

	for (size_t i = 0; i < ARRAY_SIZE(runtimes); i++) {
		const struct language_runtime *runtime = &runtimes[i];

		for (size_t j = 0; j < ARRAY_SIZE(runtime->files) && runtime->files[j]; j++)
			if (fnmatch(runtime->files[j], name, 0) == 0)
				return runtime;
	}
	return NULL;
}

const struct language_runtime *likelier_runtime(const struct language_runtime *a,
						const struct language_runtime *b)
{
	return a && b ? MIN(a, b) : a ?: b;
}
