#include "resolve/unwind/planted.h"

#include "disasm/encoding.h"
#include "object/object.h"

/* The code on both sides of a return address. Bytes that cannot be read are zero. */
struct return_site_code {
	uint8_t before[CALL_MAX_SIZE], after[12];
};

bool unwind_rule_is_frameless(const struct unwind_abi *abi, const struct unwind_rule *rule)
{
	return rule->cfa.kind == RECOVER_FROM_REGISTER && rule->cfa.source == abi->stack_pointer &&
	       rule->cfa.offset == (arch_is_x86(abi->arch) ? abi->word_size : 0);
}

static bool begins_with(const uint8_t *code, const char *bytes)
{
	return memcmp(code, bytes, strlen(bytes)) == 0;
}

/* glibc's exit from a fiber first takes the stack pointer from rbx, or adds 4 * ebx to it. */
static bool is_makecontext_exit(enum arch arch, const struct return_site_code *code)
{
	const uint8_t *start =
		code->after + (begins_with(code->after, "\xf3\x0f\x1e") ? 4 : 0); /* endbr */

	return (arch == ARCH_X86_64 && begins_with(start, "\x48\x89\xdc\x48\x8b\x3c\x24")) ||
	       (arch == ARCH_I386 && begins_with(start, "\x8d\x24\x9c"));
}

/* The kernel plants a return address too: that of the code which calls sigreturn. */
static bool may_return_from_signal(enum arch arch, const struct return_site_code *code)
{
	return arch_is_x86(arch) && memmem(code->after, sizeof(code->after),
					   arch == ARCH_I386 ? "\xcd\x80" : "\x0f\x05", 2);
}

/* Whether a return, or a jump through a register, ends there, as in Boost's make_fcontext. */
static bool follows_dead_end(enum arch arch, const struct return_site_code *code)
{
	const uint8_t *end = code->before + sizeof(code->before);

	if (arch_is_x86(arch))
		return end[-1] == 0xc3 || (end[-2] == 0xff && end[-1] >> 3 == 0x1c);
	return (first_word((struct bytes){ end - 4, 4 }) & 0xffbffc1f) == 0xd61f0000;
}

static struct error *read_around(struct object *object, struct place place,
				 struct return_site_code *code, bool *has_code)
{
	struct code_request request = {
		.place = { FILE_OFFSET(place.offset.value - sizeof(code->before)) },
		.time = UINT64_MAX,
		.source = CODE_BEST,
		.buffer = (uint8_t *)code,
		.size = sizeof(*code),
	};
	struct code_read read;

	TRY(object_read_code(object, &request, &read));
	*has_code = read.size > sizeof(code->before);
	return NULL;
}

struct error *planted_return_after(const struct unwind_abi *abi,
				   const struct mapped_address *before,
				   const struct unwind_rule *rule, enum planted_return *answer)
{
	struct place place = { FILE_OFFSET(before->offset.value + 1) };
	struct return_site_code code = { 0 };
	const struct unwind_rule *next;
	struct symbol symbol;
	bool has_code;

	*answer = PLANTED_NO;
	if ((rule && !rule->ends_function) || before->object->identity.kind != OBJECT_FILE)
		return NULL;
	TRY(read_around(before->object, place, &code, &has_code));
	if (is_makecontext_exit(abi->arch, &code)) {
		*answer = PLANTED_BY_MAKECONTEXT;
		return NULL;
	}
	/* A call that never returns can end a function. Without code, its frame gives it away. */
	if (has_code ? may_end_in_call(abi->arch, code.before) ||
			       may_return_from_signal(abi->arch, &code)
		     : rule && !unwind_rule_is_frameless(abi, rule))
		return NULL;

	TRY(object_unwind_rule_at(before->object, place, &next));

	bool is_entrance = next ? !next->is_signal_frame
				: rule || (has_code && follows_dead_end(abi->arch, &code));

	if (!is_entrance && !next && has_code) {
		TRY(object_symbol_at(before->object, place, &symbol));
		is_entrance = symbol.name && symbol.offset.value == place.offset.value;
	}
	if (is_entrance)
		*answer = PLANTED_IF_RETURNED_TO;
	return NULL;
}
