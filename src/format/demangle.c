#include "format/demangle.h"

#include <errno.h>
#include <libiberty/demangle.h>
#include <setjmp.h>

#include "base/limits.h"
#include "base/scan.h"
#include "format/demangle_d.h"

typedef int demangler(const char *name, int options, demangle_callbackref emit, void *context);

struct demangler_output {
	struct text *text;
	size_t start;
	jmp_buf too_long;
};

/*
 * Collects the demangler's output. Back-references let a short name expand without bound, and
 * longjmp() is the only way to stop the demangler.
 */
static void emit(const char *piece, size_t size, void *context)
{
	struct demangler_output *output = context;

	if (output->text->failed || output->text->size - output->start + size > LIMIT_NAME_LENGTH)
		longjmp(output->too_long, 1);
	text_put(output->text, piece, size);
}

static bool try_demangler(demangler *demangle, const char *name, int options, struct text *text)
{
	struct demangler_output output = { .text = text, .start = text->size };

	errno = 0;
	if (setjmp(output.too_long) == 0) {
		if (demangle(name, options, emit, &output))
			return true;
	}
	text->failed |= errno == ENOMEM; /* Rust's Unicode names are decoded on the heap */
	text->size = output.start;
	return false;
}

/* camlList__map_12 is List.map_12, and $XX stands for any other character. */
static bool put_ocaml_name(struct text *text, const char *name)
{
	if (!starts_with(name, "caml") || name[4] < 'A' || name[4] > 'Z')
		return false;
	for (name += strlen("caml"); *name; name++) {
		if (starts_with(name, "__")) {
			text_put_char(text, '.');
			name++;
		} else if (*name == '$' && hex_digit(name[1]) >= 0 && hex_digit(name[2]) >= 0) {
			text_put_char(text, (char)(hex_digit(name[1]) * 16 + hex_digit(name[2])));
			name += 2;
		} else {
			text_put_char(text, *name);
		}
	}
	return true;
}

/* Appends a type such as [I or Ljava/io/File; and returns what follows it, or NULL. */
static const char *put_java_type(struct text *text, const char *type)
{
	static const char letters[] = "BCDFIJSZ";
	static const char *const primitives[] = { "byte", "char", "double", "float",
						  "int",  "long", "short",  "boolean" };
	size_t dimensions = strspn(type, "[");
	const char *letter = type[dimensions] ? strchr(letters, type[dimensions]) : NULL;

	type += dimensions;
	if (letter)
		text_puts(text, primitives[letter - letters]);
	else if (*type != 'L' || !strchr(type, ';'))
		return NULL;
	while (!letter && *++type != ';')
		text_put_char(text, (char)(*type == '/' ? '.' : *type));
	while (dimensions--)
		text_puts(text, "[]");
	return type + 1;
}

/* Ljava/io/File;setLength(J)V, as the JVM's agents write it, is java.io.File.setLength(long). */
static bool put_java_method(struct text *text, const char *name)
{
	const char *method = *name == 'L' ? put_java_type(text, name) : NULL;
	const char *parameter = method ? strchr(method, '(') : NULL;

	if (!parameter)
		return false;
	text_puts(text, *method == '<' ? "" : ".");
	text_put(text, method, (size_t)(++parameter - method));
	while (parameter && *parameter != ')') {
		text_puts(text, parameter[-1] == '(' ? "" : ", ");
		parameter = put_java_type(text, parameter);
	}
	text_put_char(text, ')');
	return parameter;
}

/* Escapes the demangled text, which may hold any byte, from the name or from Rust's escapes. */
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

/* A legacy Rust name is also a valid C++ name, whose last part is "h" and 16 hex digits. */
static bool may_be_rust(const char *name)
{
	return starts_with(name, "_R") || (starts_with(name, "_ZN") && strstr(name, "17h"));
}

/*
 * libiberty keeps all its tables on the stack, and so by default refuses C++ names of over 1,024
 * characters. It takes 72 bytes for each character, and up to 220 if they all nest. To print,
 * it takes 16 bytes for each pair of a template and a reference to a template parameter,
 * and may count each of those twice. With both limits here it stays under 4 MiB.
 */
static bool is_safe_long_name(const char *name)
{
	const size_t most_pairs = 2 * MIB / 16 / 4;
	size_t length = strlen(name), templates = 0, references = 0;

	if (length <= DEMANGLE_RECURSION_LIMIT / 2 || length > LIMIT_CXX_NAME_LENGTH)
		return false;
	for (; *name; name++) {
		templates += *name == 'I';
		references += (*name == 'R' || *name == 'O') && (name[1] == 'T' || name[1] == 'S');
	}
	return templates * references <= most_pairs;
}

static bool demangle_into(struct text *text, const char *name, int options)
{
	if (may_be_rust(name) && try_demangler(rust_demangle_callback, name, options, text))
		return true;
	if (starts_with(name, "_Z") || starts_with(name, "_GLOBAL_"))
		return try_demangler(
			cplus_demangle_v3_callback, name,
			options | (is_safe_long_name(name) ? DMGL_NO_RECURSE_LIMIT : 0), text);
	if (starts_with(name, "_D"))
		return text_put_d_name(text, name, options & DMGL_PARAMS);
	return put_ocaml_name(text, name) || put_java_method(text, name);
}

void text_put_demangled(struct text *text, const char *name, bool with_parameters)
{
	int options = with_parameters ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS;
	size_t start = text->size, length = strnlen(name, LIMIT_NAME_LENGTH);

	if (length < LIMIT_NAME_LENGTH && demangle_into(text, name, options)) {
		make_printable_from(text, start);
	} else {
		text->size = start;
		text_put_safe_bytes(text, name, length);
	}
}
