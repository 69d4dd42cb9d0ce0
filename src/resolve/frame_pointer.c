#include "resolve/frame_pointer.h"

#include "base/lock.h"
#include "disasm/encoding.h"
#include "format/dwarf/cfi/unwind_rule.h"
#include "object/jit/jit_program.h"
#include "object/jit/runtimes.h"
#include "object/user/remedy.h"

enum {
	PROBES_PER_OBJECT = 128,
	/* DWARF's numbers for the frame pointer and the return address. */
	X86_64_RBP = 6,
	X86_64_RIP = 16,
	I386_EBP = 5,
	I386_EIP = 8,
	X86_DIRECT_CALL = 0xe8,
	X86_DIRECT_CALL_SIZE = 5,
};

static const struct register_recovery *find_saved(const struct unwind_rule *rule, unsigned number)
{
	for (size_t i = 0; i < rule->saved_count; i++)
		if (rule->saved[i].target == number)
			return &rule->saved[i];
	return NULL;
}

static enum frame_pointer_use x86_use(const struct unwind_rule *rule, unsigned frame_pointer,
				      int word_size)
{
	const struct register_recovery *saved = find_saved(rule, frame_pointer);

	if (!saved)
		return FRAME_POINTER_UNTOUCHED;
	/* A function that realigns its stack finds the saved register through the frame pointer. */
	if (saved->kind == RECOVER_AT_EXPRESSION || rule->cfa.kind != RECOVER_FROM_REGISTER ||
	    rule->cfa.source == frame_pointer)
		return FRAME_POINTER_KEPT;
	/* A rule still lists the register after the epilogue has popped it. */
	return rule->cfa.offset > word_size ? FRAME_POINTER_CLOBBERED : FRAME_POINTER_UNTOUCHED;
}

/* arm64's rules count from sp even where there is a frame record, which is x29 and then x30. */
static enum frame_pointer_use arm64_use(const struct unwind_rule *rule)
{
	const struct register_recovery *saved = find_saved(rule, ARM64_FRAME_POINTER);
	const struct register_recovery *link = find_saved(rule, ARM64_LINK_REGISTER);

	if (!saved)
		return FRAME_POINTER_UNTOUCHED;
	/* Code that saves x28 may have run out of registers, and be using x29 as one more. */
	if (find_saved(rule, ARM64_FRAME_POINTER - 1) && rule->cfa.source != ARM64_FRAME_POINTER)
		return FRAME_POINTER_UNKNOWN;
	return link && link->offset == (int64_t)saved->offset + 8 ? FRAME_POINTER_KEPT
								  : FRAME_POINTER_CLOBBERED;
}

/* The register of the return address shows the instruction set, which may not be the kernel's. */
static enum frame_pointer_use use_by_rule(const struct unwind_rule *rule)
{
	if (!rule)
		return FRAME_POINTER_UNKNOWN;
	if (rule->is_signal_frame)
		return FRAME_POINTER_UNTOUCHED;
	switch (rule->return_register) {
	case X86_64_RIP:
		return x86_use(rule, X86_64_RBP, 8);
	case I386_EIP:
		return x86_use(rule, I386_EBP, 4);
	case ARM64_LINK_REGISTER:
		return arm64_use(rule);
	default:
		return FRAME_POINTER_UNKNOWN;
	}
}

static bool names_start_code(const char *name)
{
	static const char *const prefixes[] = {
		/* glibc and musl */
		"__libc_start_",
		"libc_start_main_stage2",
		"__libc_csu_init",
		"_dl_start",
		"__start_context",
		/* libstdc++, libgomp and GLib */
		"execute_native_thread_routine",
		"gomp_thread_start",
		"g_thread_proxy",
		/* Go, whose scheduler also clears the frame pointer when it leaves a goroutine */
		"runtime.goexit",
		"runtime.mstart",
		"runtime.rt0_go",
		"runtime.mcall",
		"runtime.morestack",
	};

	if (streq(name, "main") || streq(name, "_start") || streq(name, "start_thread") ||
	    starts_with_any(name, prefixes, ARRAY_SIZE(prefixes)))
		return true;
	/* Rust's standard library, in either mangling. */
	return strstr(name, "3std") &&
	       (strstr(name, "lang_start") || strstr(name, "3new12thread_start"));
}

static struct chain_site site_by_rule(const struct unwind_rule *rule)
{
	return (struct chain_site){ (uint8_t)use_by_rule(rule),
				    rule && rule->is_outermost ? START_CERTAIN : START_RULED_OUT };
}

static struct error *describe_caller(struct object *object, struct place place,
				     struct chain_site *site)
{
	uint8_t code[CALL_MAX_SIZE];
	struct code_request request = { place, UINT64_MAX, CODE_BEST, code, sizeof(code) };
	struct place call = { FILE_OFFSET(place.offset.value - 1), place.version };
	const struct unwind_rule *rule;
	struct code_read read;
	struct symbol symbol;
	bool calls_directly = false;

	TRY(object_unwind_rule_at(object, call, &rule));
	*site = site_by_rule(rule);
	if (rule && (rule->is_outermost || rule->is_signal_frame))
		return NULL;
	request.place.offset.value -= sizeof(code);
	TRY(object_read_code(object, &request, &read));
	if (read.size == sizeof(code)) {
		site->follows_no_call = !may_end_in_call(read.arch, code);
		calls_directly = arch_is_x86(read.arch) &&
				 code[sizeof(code) - X86_DIRECT_CALL_SIZE] == X86_DIRECT_CALL;
	}
	/* An address that was planted as the end of a stack may be its function's first. */
	TRY(object_symbol_at(object, site->follows_no_call ? place : call, &symbol));
	if (symbol.name && names_start_code(symbol.name))
		site->start = START_CERTAIN;
	else if (!symbol.name && !calls_directly && !site->follows_no_call)
		site->start = START_POSSIBLE;
	return NULL;
}

/* Sampled addresses are many, so it also finds those around `place` of which the same holds. */
static struct error *describe_leaf(const struct frame_set *set, struct place place,
				   struct chain_site *site, struct key_range *stretch)
{
	struct key_range grain = shared_table_grain(&set->sites.stretches, place.offset.value);
	struct unwind_row row;
	struct symbol symbol;
	bool is_same = true;

	TRY(object_unwind_row_at(set->object, place, &row));
	*site = site_by_rule(row.rule);
	row.first.value = MAX(row.first.value, grain.first);
	row.last.value = MIN(row.last.value, grain.first + grain.reach);
	if (site->start != START_CERTAIN && !is_named_like_library(set->object)) {
		TRY(object_symbol_at(set->object, place, &symbol));
		TRY(object_has_one_symbol(set->object, row.first, row.last, &is_same));
		if (symbol.name && streq(symbol.name, "main"))
			site->start = START_IF_ALONE;
	}
	if (is_same && row.first.value < row.last.value)
		*stretch = (struct key_range){ row.first.value, row.last.value - row.first.value };
	return NULL;
}

/* There are few kinds of site, so one copy of each stays in the CPU's cache. */
static const struct chain_site *lasting_copy(struct chain_site site)
{
#define KIND(use, start) [use][start] = { { use, start, false }, { use, start, true } }
#define KINDS(use) KIND(use, 0), KIND(use, 1), KIND(use, 2), KIND(use, 3)
	static const struct chain_site kinds[FRAME_POINTER_CLOBBERED + 1][START_CERTAIN + 1][2] = {
		KINDS(0), KINDS(1), KINDS(2), KINDS(3)
	};

	return &kinds[site.use][site.start][site.follows_no_call];
}

/* Threads that describe one place at once add it twice, which does no harm. */
struct error *chain_site_describe(struct frame_set *set, struct place place,
				  const struct chain_site **result)
{
	struct key_range stretch = { 0 };
	struct chain_site site;

	if (set->role == ADDRESS_RETURN)
		TRY(describe_caller(set->object, place, &site));
	else
		TRY(describe_leaf(set, place, &site, &stretch));
	*result = lasting_copy(site);

	LOCK(&set->sites.lock);
	if (stretch.reach)
		return shared_table_add_range(&set->sites.stretches, stretch, *result);
	return shared_table_add(&set->sites.singles, key_of_place(place), *result);
}

struct error *usual_frame_pointer_use(struct object *object, enum frame_pointer_use *use)
{
	unsigned votes[FRAME_POINTER_CLOBBERED + 1] = { 0 };
	const struct mapping *code = object->code_mapping;

	for (uint64_t i = 0; code && i < PROBES_PER_OBJECT; i++) {
		uint64_t into = code->size / PROBES_PER_OBJECT * i;
		const struct unwind_rule *rule;

		TRY(object_unwind_rule_at(
			object, (struct place){ FILE_OFFSET(code->offset.value + into) }, &rule));
		votes[use_by_rule(rule)]++;
	}
	*use = votes[FRAME_POINTER_CLOBBERED] > votes[FRAME_POINTER_KEPT] ? FRAME_POINTER_CLOBBERED
	       : votes[FRAME_POINTER_KEPT]				  ? FRAME_POINTER_KEPT
	       : votes[FRAME_POINTER_UNTOUCHED]				  ? FRAME_POINTER_UNTOUCHED
									  : FRAME_POINTER_UNKNOWN;
	return NULL;
}

bool is_runtime_library(const struct object *object)
{
	static const char *const prefixes[] = {
		"libc.so",  "libc-2.",	    "libm.so",	 "libm-2.", "libpthread",
		"ld-musl-", "libstdc++.so", "libc++.so", "libgomp", "libomp.so",
	};

	return object->identity.kind == OBJECT_VDSO ||
	       starts_with_any(object->short_name, prefixes, ARRAY_SIZE(prefixes));
}

const char *frame_pointer_advice(const struct object *culprit)
{
	if (culprit && !culprit->jit && object_is_distributed(culprit))
		return "record with --call-graph dwarf";
	if (!culprit || !culprit->jit)
		return "record with --call-graph dwarf, or build with -fno-omit-frame-pointer (in "
		       "Rust, -Cforce-frame-pointers=yes)";

	/* JIT code seldom has unwind rules, so copying the stack would not help. */
	const struct language_runtime *runtime = culprit->jit->runtime;

	return (runtime ? runtime->frame_pointers.advice : NULL)
		       ?: "have the runtime keep frame pointers";
}
