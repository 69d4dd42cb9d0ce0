#include "object/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/limits.h"

typedef int demangler(const char *name, int options, demangle_callbackref emit, void *context);

struct output {
	struct text *text;
	size_t start;
	jmp_buf too_long;
};

/* Back-references let a short name expand without bound, and a jump is the only way to stop it. */
static void emit(const char *piece, size_t size, void *context)
{
	struct output *output = context;

	if (output->text->failed || output->text->size - output->start + size > LIMIT_NAME_LENGTH)
		longjmp(output->too_long, 1);
	text_put(output->text, piece, size);
}

static bool try_demangler(demangler *demangle, const char *name, int options, struct text *text)
{
	struct output output = { .text = text, .start = text->size };

	if (setjmp(output.too_long) == 0) {
		if (demangle(name, options, emit, &output))
			return true;
	}
	text->size = output.start;
	return false;
}

/* Demangling passes on any bytes of the name, and Rust's escapes can spell more. */
static void make_printable_from(struct text *text, size_t start)
{
	AUTO(text_free) struct text safe = { 0 };
	const char *whole = text_string(text);

	if (text->failed ||
	    (strlen(whole + start) == text->size - start && string_is_safe(whole + start)))
		return;
	text_put_safe_bytes(&safe, whole + start, text->size - start);
	text->size = start;
	text->failed = safe.failed;
	text_put(text, safe.data, safe.size);
}

void text_put_demangled(struct text *text, const char *name, bool with_parameters)
{
	int options = with_parameters ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS;
	size_t start = text->size, length = strnlen(name, LIMIT_NAME_LENGTH);
	bool is_candidate = length < LIMIT_NAME_LENGTH &&
			    (looks_mangled(name) || starts_with(name, "_GLOBAL_"));

	/* Rust's legacy names are valid C++ names too, so it goes first. */
	if (is_candidate && (try_demangler(rust_demangle_callback, name, options, text) ||
			     try_demangler(cplus_demangle_v3_callback, name, options, text)))
		make_printable_from(text, start);
	else
		text_put_safe_bytes(text, name, length);
}
