#include "format/go/go_rules.h"

#include "format/dwarf/cfi/unwind_rule.h"

enum go_frame_kind {
	GO_FRAME_CALLED,
	GO_FRAME_INJECTED, /* a signal handler made it look as if the interrupted code called it */
	GO_FRAME_SWITCHED, /* the stack pointer may have been moved, even to another stack */
	GO_FRAME_OUTERMOST,
};

struct go_frame {
	enum go_frame_kind kind;
	int32_t size; /* how far the stack pointer is below where it was on entry */
};

struct go_rule {
	struct unwind_rule rule;
	struct register_recovery saved[3];
};

/* Registers by their DWARF numbers. */
struct go_registers {
	uint8_t stack_pointer, frame_pointer, instruction_pointer;
};

static const struct go_registers x86_64 = { 7, 6, 16 }, x86_32 = { 4, 5, 8 },
				 arm64 = { 31, 29, 32 };

#define ARM64_LR 30
#define NO_REGISTER UINT8_MAX
/* A frame's size plus a few words must fit a rule's offsets. */
#define LARGEST_FRAME (1 << 30)

/*
 * Only assembly code sets the stack pointer. The assembler gives a prologue the line of the TEXT
 * directive, and an epilogue that of its RET, and in those the stack pointer is where it should be.
 */
static bool is_in_prologue_or_epilogue(const struct go_table *table,
				       const struct go_function *function, uint32_t offset,
				       struct go_run frame_size)
{
	struct go_run line = go_run_at(table, function->lines, offset);

	return line.value == go_run_at(table, function->lines, 0).value ||
	       (frame_size.value && line.end > frame_size.end);
}

static enum go_frame_kind kind_of_frame(const struct go_table *table,
					const struct go_function *function, uint32_t offset,
					struct go_run frame_size)
{
	const char *name = function->name;

	/* A program starts at _rt0_ARCH_linux, but a library's _rt0_ARCH_lib is called. */
	if (function->flags & GO_IS_TOP_FRAME ||
	    (starts_with(name, "_rt0_") && !strstr(name, "_lib")))
		return GO_FRAME_OUTERMOST;
	/* The kernel plants the return to sigreturn, above the top frame of a signal's stack. */
	if (starts_with(name, "runtime.sigreturn"))
		return GO_FRAME_OUTERMOST;
	/* mcall leaves its goroutine for good, and starts the scheduler on an empty stack. */
	if (function->flags & GO_WRITES_SP &&
	    !is_in_prologue_or_epilogue(table, function, offset, frame_size))
		return streq(name, "runtime.mcall") ? GO_FRAME_OUTERMOST : GO_FRAME_SWITCHED;
	if (streq(name, "runtime.asyncPreempt") || streq(name, "runtime.sigpanic") ||
	    streq(name, "runtime.sigpanic0"))
		return GO_FRAME_INJECTED;
	return GO_FRAME_CALLED;
}

static void set_cfa(struct go_rule *made, uint8_t source, int32_t offset)
{
	made->rule.cfa = (struct register_recovery){ RECOVER_FROM_REGISTER, .source = source,
						     .offset = offset };
}

static void add(struct go_rule *made, struct register_recovery recovery)
{
	made->saved[made->rule.saved_count++] = recovery;
	made->rule.only_loads &= recovery.kind == RECOVER_AT_CFA;
}

static void add_saved(struct go_rule *made, uint8_t target, int32_t offset)
{
	add(made, (struct register_recovery){ RECOVER_AT_CFA, target, .offset = offset });
}

static void add_lost(struct go_rule *made, uint8_t target)
{
	add(made, (struct register_recovery){ RECOVER_UNDEFINED, target });
}

/* A frame begins with the caller's frame pointer, and its own stays put when stacks are switched.
 */
static void describe_x86_64(struct go_rule *made, struct go_frame frame)
{
	made->rule.return_register = x86_64.instruction_pointer;
	if (frame.kind == GO_FRAME_SWITCHED)
		set_cfa(made, frame.size ? x86_64.frame_pointer : NO_REGISTER, 16);
	else
		set_cfa(made, x86_64.stack_pointer, frame.size + 8);
	add_saved(made, x86_64.instruction_pointer, -8);
	if (frame.size)
		add_saved(made, x86_64.frame_pointer, -16);
}

static void describe_i386(struct go_rule *made, struct go_frame frame)
{
	made->rule.return_register = x86_32.instruction_pointer;
	set_cfa(made, frame.kind == GO_FRAME_SWITCHED ? NO_REGISTER : x86_32.stack_pointer,
		frame.size + 4);
	add_saved(made, x86_32.instruction_pointer, -4);
	add_lost(made, x86_32.frame_pointer);
}

/*
 * The link register is saved at the bottom of a frame. The frame pointer is saved below that, where
 * a copy of the stack may not reach. An injected call first pushes the interrupted link register.
 */
static void describe_arm64(struct go_rule *made, struct go_frame frame)
{
	int32_t pushed = frame.kind == GO_FRAME_INJECTED ? 16 : 0;
	uint8_t caller = frame.kind == GO_FRAME_CALLED ? ARM64_LR : arm64.instruction_pointer;

	made->rule.return_register = caller;
	set_cfa(made, frame.kind == GO_FRAME_SWITCHED ? NO_REGISTER : arm64.stack_pointer,
		frame.size + pushed);
	if (frame.size) {
		add_saved(made, caller, -frame.size - pushed);
		add_lost(made, arm64.frame_pointer);
	} else if (pushed) {
		add(made, (struct register_recovery){ RECOVER_FROM_REGISTER, caller, ARM64_LR });
	}
	if (pushed)
		add_saved(made, ARM64_LR, -pushed);
}

static struct error *rule_for(struct go_rules *rules, enum arch arch, struct go_frame frame,
			      const struct unwind_rule **rule)
{
	uint64_t key = (uint64_t)frame.kind << 32 | (uint32_t)frame.size;

	LOCK(&rules->lock);
	if ((*rule = table_get(&rules->by_frame, key)))
		return NULL;

	struct go_rule *made = TRY_ALLOC(arena_new(&rules->arena, struct go_rule));

	made->rule = (struct unwind_rule){
		.is_outermost = frame.kind == GO_FRAME_OUTERMOST,
		.is_signal_frame = frame.kind == GO_FRAME_INJECTED,
		.switches_stack = frame.kind == GO_FRAME_SWITCHED,
		.only_loads = true,
		.saved = made->saved,
	};
	if (arch == ARCH_X86_64)
		describe_x86_64(made, frame);
	else if (arch == ARCH_I386)
		describe_i386(made, frame);
	else
		describe_arm64(made, frame);
	*rule = &made->rule;
	return table_add(&rules->by_frame, key, *rule);
}

struct error *go_rule_at(struct go_rules *rules, const struct go_table *table,
			 struct link_addr address, const struct unwind_rule **rule)
{
	enum arch arch = table->file->arch;
	struct go_function function;

	*rule = NULL;
	if ((!arch_is_x86(arch) && arch != ARCH_ARM64) ||
	    !go_function_at(table, address, &function))
		return NULL;

	uint32_t offset = (uint32_t)(address.value - function.start.value);
	struct go_run size = go_run_at(table, function.frame_sizes, offset);

	if (size.value < 0 || size.value > LARGEST_FRAME)
		return NULL;

	struct go_frame frame = { kind_of_frame(table, &function, offset, size), size.value };

	return rule_for(rules, arch, frame, rule);
}

void go_rules_free(struct go_rules *rules)
{
	table_free(&rules->by_frame);
	arena_free(&rules->arena);
}
