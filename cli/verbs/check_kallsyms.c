#include "check/kallsyms.h"

#include <inttypes.h>

#include "cli/common.h"
#include "cli/console.h"

/* Without -v, at most this many differences of each kind are listed. */
enum {
	MISMATCHES_SHOWN = 50,
	HARMLESS_SHOWN = 5
};

static const char *const titles[DIFFERENCE_KINDS] = {
	[DIFFERENCE_MOVED] = "At different addresses",
	[DIFFERENCE_ONLY_IN_VMLINUX] = "Only in vmlinux",
	[DIFFERENCE_ONLY_IN_KALLSYMS] = "Only in kallsyms",
	[DIFFERENCE_LEFT_OUT] =
		"Only in vmlinux, as allowed (aliases, data, init, exit and head code)",
	[DIFFERENCE_EXTRA] = "Only in kallsyms, as allowed (aliases and data)",
	[DIFFERENCE_END] = "Ends over a page apart, as allowed (gaps in the text)",
};

static void put_source(struct text *out, const char *label, const char *path,
		       const struct build_id *id)
{
	text_printf(out, "%-9s %s", label, path);
	if (id->size)
		text_printf(out, " (build-id %s)", build_id_hex(id).text);
	text_put_char(out, '\n');
}

static void put_maps(struct text *out, const struct kallsyms_check *check)
{
	text_printf(out, "\n%-24s %16s %10s %9s %9s\n", "Map", "Start", "Size", "vmlinux",
		    "kallsyms");
	vec_for_each(map, &check->maps) {
		text_printf(out, "%-24s %16" PRIx64, map->name, map->start);
		if (map->is_module)
			text_printf(out, " %10s %9s %9zu  a module\n", "-", "-", map->in_kallsyms);
		else
			text_printf(out, " %#10" PRIx64 " %9zu %9zu%s\n", map->size,
				    map->in_vmlinux, map->in_kallsyms,
				    map->in_vmlinux && !map->in_kallsyms ? "  only in vmlinux"
									 : "");
	}
}

static void put_differences(struct text *out, const struct kallsyms_check *check,
			    enum difference_kind kind, bool shows_all)
{
	size_t count = check->differences[kind].count;
	size_t limit = kind < DIFFERENCE_FIRST_HARMLESS ? MISMATCHES_SHOWN : HARMLESS_SHOWN;
	size_t shown = shows_all ? count : MIN(count, limit);

	if (count)
		text_printf(out, "\n%s: %zu\n", titles[kind], count);
	for (size_t i = 0; i < shown; i++) {
		const struct kallsyms_difference *each = &check->differences[kind].items[i];

		text_printf(out, "  %016" PRIx64 " %s", each->in_vmlinux ?: each->in_kallsyms,
			    each->name);
		if (each->in_vmlinux && each->in_kallsyms)
			text_printf(out, " (%016" PRIx64 " in kallsyms)", each->in_kallsyms);
		text_put_char(out, '\n');
	}
	if (shown < count)
		text_printf(out, "  and %zu more, which -v lists\n", count - shown);
}

static struct error *run(struct invocation *invocation)
{
	const struct common_options *common = invocation->common;
	struct search_options search =
		common_session_options(common, (struct resolve_options){ 0 }).search;
	AUTO(kallsyms_check_free) struct kallsyms_check check = { 0 };
	AUTO(text_free) struct text out = { 0 };

	TRY(check_kallsyms(&search, console_notifier(), &check));
	put_source(&out, "vmlinux", check.vmlinux_path, &check.vmlinux_id);
	put_source(&out, "kallsyms", check.kallsyms_path, &check.kallsyms_id);
	text_printf(&out, "%-9s %#" PRIx64 "\n", "slide", check.slide);
	put_maps(&out, &check);
	for (enum difference_kind kind = DIFFERENCE_KINDS; kind--;)
		put_differences(&out, &check, kind, common->verbose);

	size_t mismatches = kallsyms_check_mismatches(&check);

	if (build_ids_differ(&check.vmlinux_id, &check.kallsyms_id))
		text_puts(&out, "\nThe build-ids differ.\n");
	text_printf(&out, "\n%s: %zu symbols match, %zu %s\n", mismatches ? "FAILED" : "ok",
		    check.matched, mismatches, mismatches == 1 ? "mismatch" : "mismatches");
	invocation->exit_status = mismatches ? EXIT_MISMATCH : 0;
	return text_flush(&out, console_output());
}

static const struct verb_example examples[] = {
	{ "sudo perfsym check kallsyms", "check the running kernel against its installed vmlinux" },
	{ "sudo perfsym check kallsyms -k vmlinux",
	  "check it against a vmlinux that you just built" },
	{ "perfsym check kallsyms -v --root /mnt/server",
	  "check another machine's kernel, and list every difference" },
	{ 0 },
};

const struct verb check_kallsyms_verb = {
	.name = "check kallsyms",
	.summary = "compare a vmlinux with the kernel's kallsyms",
	.description =
		"Compares the symbols and code sections of a vmlinux with /proc/kallsyms, the "
		"one under --root, or the one named by --kallsyms, allowing for KASLR.\n"
		"A symbol at two addresses, a function on one side only and build-ids that "
		"differ are mismatches, and make the exit status 3. Aliases and variables on one "
		"side only are listed but allowed, as are init, exit and head code that the "
		"kernel leaves out.\n",
	.examples = examples,
	.common_flags = FLAGS_SOURCES,
	.common_help =
		FLAG_HELP({ "verbose", "list every difference, and say which files are tried" }),
	.run = run,
};
