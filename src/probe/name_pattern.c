#include "probe/name_pattern.h"

#include <ctype.h>

#include "format/demangle.h"
#include "format/dwarf/function_name.h"

#define CLONE_SUFFIXES "isra constprop lto_priv llvm localalias __uniq specialized"
#define PART_SUFFIXES "cold part"

static bool is_word_character(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

/* Appends a demangled name without what users leave out or spell in several ways. */
static void put_plain_name(struct text *text, struct slice name, bool keeps_arguments)
{
	for (size_t depth = 0; name.size;) {
		char character = *name.data;

		if (slice_skip(&name, "(anonymous namespace)::") ||
		    (slice_starts_with(name, "[abi:") && slice_skip_past(&name, "]")))
			continue;
		name = slice_between(name.data + 1, slice_end(name));
		depth += character == '<' && !keeps_arguments;
		if (!depth && (character != ' ' ||
			       (name.size && is_word_character(*name.data) && text->size &&
				!is_one_of(text->data[text->size - 1], ",<("))))
			text_put_char(text, character);
		depth -= depth && character == '>';
	}
}

/* Returns the last word outside of brackets and before any parameters. */
static struct slice last_word(const char *name)
{
	struct slice word = { name, 0 };
	size_t depth = 0;

	for (const char *at = name; *at; at++) {
		depth += is_one_of(*at, "(<[{");
		depth -= depth && is_one_of(*at, ")>]}");
		if (!depth && *at == ' ' && at > name && at[-1] == ')')
			break;
		if (!depth && is_word_character(*at))
			word = slice_between(at == word.data + word.size ? word.data : at, at + 1);
	}
	return word;
}

struct error *name_pattern_make(struct slice typed, struct arena *arena,
				struct name_pattern *pattern)
{
	AUTO(text_free) struct text shown = { 0 };
	AUTO(text_free) struct text plain = { 0 };
	const char *name = TRY_ALLOC(arena_string(arena, typed.data, typed.size));
	const char *close = strrchr(name, ')');
	/* An operator's name is mangled as two letters, and may hold half a bracket. */
	bool is_operator = strstr(name, "operator");

	text_put_demangled(&shown, name, false);

	struct slice stem = is_operator ? slice_of("") : last_word(text_string(&shown));

	*pattern = (struct name_pattern){
		.typed = name,
		.has_parameters =
			close && (!close[1] || close[1] == ' ') && !ends_with(name, "operator()"),
		.has_arguments = is_operator || strchr(text_string(&shown), '<'),
	};
	pattern->stem = TRY_ALLOC(arena_string(arena, stem.data, stem.size));
	put_plain_name(&plain, slice_of(text_string(&shown)), true);
	pattern->plain = TRY_ALLOC(arena_strdup(arena, text_string(&plain)));
	return text_error(&shown) ?: text_error(&plain);
}

/* Takes a version and the compiler's suffixes off a symbol. */
static enum name_fit strip_suffixes(struct slice *name)
{
	enum name_fit fit = NAME_IS_WHOLE;

	*name = slice_cut(&(struct slice){ name->data, name->size }, '@');
	for (const char *dot; name->size && (dot = memrchr(name->data, '.', name->size));) {
		struct slice suffix = slice_between(dot + 1, slice_end(*name));

		if (slice_is_among(suffix, PART_SUFFIXES))
			fit = NAME_IS_PART;
		else if (!slice_is_among(suffix, CLONE_SUFFIXES) &&
			 slice_trim(suffix, DECIMALS, "").size)
			break;
		*name = slice_between(name->data, dot);
	}
	return fit;
}

static struct error *fits_demangled(const struct name_pattern *pattern, struct slice name,
				    bool *fits)
{
	AUTO_FREE char *symbol = TRY_ALLOC(strndup(name.data, name.size));
	AUTO(text_free) struct text shown = { 0 };
	AUTO(text_free) struct text plain = { 0 };

	/* A mangled name means one overload, and only DWARF may spell that in another way. */
	if (symbol_is_mangled(pattern->typed) && symbol_is_mangled(symbol))
		return NULL;
	text_put_demangled(&shown, symbol, pattern->has_parameters);
	put_plain_name(&plain, slice_of(text_string(&shown)), pattern->has_arguments);

	const char *whole = text_string(&plain);
	size_t before = plain.size - strlen(pattern->plain);

	/* With its parameters, a template's name begins with the type that it returns. */
	*fits = ends_with(whole, pattern->plain) &&
		(!before || (pattern->has_parameters && whole[before - 1] == ' '));
	return text_error(&shown) ?: text_error(&plain);
}

/* NAME@VERSION also means the default version, which is written NAME@@VERSION. */
static bool is_spelled(const char *typed, const char *name)
{
	size_t length = strcspn(typed, "@");

	return streq(name, typed) || (typed[length] && !strncmp(name, typed, length + 1) &&
				      streq(name + length + 1, typed + length));
}

struct error *name_pattern_fit(const struct name_pattern *pattern, const char *name,
			       enum name_fit *fit)
{
	struct slice bare = slice_of(name);

	*fit = is_spelled(pattern->typed, name) ? NAME_IS_WHOLE : NAME_DIFFERS;
	if (*fit || !strstr(name, pattern->stem))
		return NULL;

	enum name_fit kind = strip_suffixes(&bare);
	bool fits = slice_is(bare, pattern->typed);

	if (!fits)
		TRY(fits_demangled(pattern, bare, &fits));
	*fit = fits ? kind : NAME_DIFFERS;
	return NULL;
}
