#include "format/demangle_d.h"

#include "base/limits.h"
#include "base/scan.h"

/* Back-references may form a cycle, or make a short name expand without bound. */
#define MOST_NESTING 256
#define MOST_STEPS (4 * LIMIT_NAME_LENGTH)

#define DIGITS "0123456789"

/* Each put_*() function consumes one rule of the grammar, or returns false. */
struct d_parser {
	struct text *text;
	size_t start; /* of this name in the text */
	const char *name, *next, *end;
	unsigned nesting;
	size_t steps;
	bool is_skipping; /* the output will be dropped, so no type's back-reference is followed */
};

typedef bool d_rule(struct d_parser *parser);

struct d_spelling {
	const char *mangled, *shown;
};

static d_rule put_type, put_symbol_name, put_qualified_name, put_inner_symbol;

static bool take(struct d_parser *parser, const char *expected)
{
	if (!starts_with(parser->next, expected))
		return false;
	parser->next += strlen(expected);
	return true;
}

static bool put(struct d_parser *parser, const char *string)
{
	text_puts(parser->text, string);
	return true;
}

static bool put_span(struct d_parser *parser, size_t length)
{
	text_put(parser->text, parser->next, length);
	parser->next += length;
	parser->steps += length;
	return length;
}

/* `spellings` ends with an empty one. */
static bool put_one_of(struct d_parser *parser, const struct d_spelling *spellings)
{
	for (; spellings->mangled; spellings++)
		if (take(parser, spellings->mangled))
			return put(parser, spellings->shown);
	return false;
}

static bool put_all_of(struct d_parser *parser, const struct d_spelling *spellings)
{
	while (put_one_of(parser, spellings))
		parser->steps++;
	return true;
}

static bool take_number(struct d_parser *parser, size_t *number)
{
	const char *first = parser->next;

	for (*number = 0; is_one_of(*parser->next, DIGITS); parser->next++, parser->steps++)
		if ((*number = *number * 10 + (size_t)(*parser->next - '0')) > INT32_MAX / 10)
			return false;
	return parser->next > first;
}

/* Takes the number of items that follow, each of which has `size` characters at least. */
static bool take_count(struct d_parser *parser, size_t size, size_t *count)
{
	return take_number(parser, count) && *count * size <= (size_t)(parser->end - parser->next);
}

static void reverse(char *from, char *to)
{
	for (; from < --to; from++) {
		char first = *from;

		*from = *to;
		*to = first;
	}
}

/* Moves what was put since `from` back to `to`, since D mangles some parts after they are shown. */
static bool move_back(struct d_parser *parser, size_t from, size_t to)
{
	struct text *text = parser->text;

	if (!text->failed && to < from && from < text->size) {
		reverse(text->data + to, text->data + from);
		reverse(text->data + from, text->data + text->size);
		reverse(text->data + to, text->data + text->size);
	}
	return true;
}

/* Every cycle of the grammar passes through here, which bounds time, memory and stack. */
static bool put_nested(struct d_parser *parser, d_rule *rule)
{
	if (parser->nesting == MOST_NESTING || ++parser->steps > MOST_STEPS ||
	    parser->text->size - parser->start > LIMIT_NAME_LENGTH) {
		parser->steps = MOST_STEPS;
		return false;
	}
	parser->nesting++;

	bool is_sound = rule(parser);

	parser->nesting--;
	return is_sound;
}

static bool skip(struct d_parser *parser, d_rule *rule)
{
	size_t size = parser->text->size;
	bool was_skipping = parser->is_skipping;

	parser->is_skipping = true;

	bool is_sound = rule(parser);

	parser->is_skipping = was_skipping;
	parser->text->size = size;
	return is_sound;
}

/* Applies a rule to an earlier part of the name, and consumes nothing. */
static bool put_from(struct d_parser *parser, const char *earlier, d_rule *rule)
{
	const char *next = parser->next;

	parser->next = earlier;

	bool is_sound = put_nested(parser, rule);

	parser->next = next;
	return is_sound;
}

/*
 * A back-reference is Q and a distance in base 26, whose last digit alone is in lower case. Returns
 * its target and sets `after`, or returns NULL if none is at `at`.
 */
static const char *reference_at(const struct d_parser *parser, const char *at, const char **after)
{
	size_t distance = 0, reach = (size_t)(at - parser->name);
	const char *digit = at + 1;

	if (*at != 'Q')
		return NULL;
	for (; *digit >= 'A' && *digit <= 'Z' && digit - at < 4; digit++)
		distance = (distance + (size_t)(*digit - 'A')) * 26;
	if (*digit < 'a' || *digit > 'z')
		return NULL;
	distance += (size_t)(*digit - 'a');
	*after = digit + 1;
	return distance && distance <= reach ? at - distance : NULL;
}

static bool put_or_follow(struct d_parser *parser, d_rule *rule)
{
	const char *after, *target = reference_at(parser, parser->next, &after);

	if (!target)
		return put_nested(parser, rule);
	parser->next = after;
	return parser->is_skipping || put_from(parser, target, rule);
}

/* Types */

static const struct d_spelling conventions[] = {
	{ "F", "" },
	{ "U", "extern(C) " },
	{ "W", "extern(Windows) " },
	{ "V", "extern(Pascal) " },
	{ "R", "extern(C++) " },
	{ "Y", "extern(Objective-C) " },
	{ 0 },
};

static bool is_at_function(const struct d_parser *parser)
{
	return is_one_of(*parser->next, "FUWVRY");
}

static bool put_modifiers(struct d_parser *parser)
{
	static const struct d_spelling modifiers[] = { { "x", " const" },
						       { "y", " immutable" },
						       { "O", " shared" },
						       { "Ng", " inout" },
						       { 0 } };

	return put_all_of(parser, modifiers);
}

static bool put_attributes(struct d_parser *parser)
{
	static const struct d_spelling attributes[] = {
		{ "Na", "pure " },
		{ "Nb", "nothrow " },
		{ "Nc", "ref " },
		{ "Nd", "@property " },
		{ "Ne", "@trusted " },
		{ "Nf", "@safe " },
		{ "Ni", "@nogc " },
		{ "Nj", "return " },
		{ "Nl", "scope " },
		{ "Nm", "@live " },
		{ 0 },
	};

	return put_all_of(parser, attributes);
}

static bool put_parameters(struct d_parser *parser)
{
	static const struct d_spelling storage_classes[] = {
		{ "M", "scope " }, { "Nk", "return " }, { "I", "in " }, { "J", "out " },
		{ "K", "ref " },   { "L", "lazy " },	{ 0 },
	};

	put(parser, "(");
	for (const char *comma = ""; !take(parser, "Z"); comma = ", ") {
		if (take(parser, "X"))
			return put(parser, "...)");
		put(parser, comma);
		if (take(parser, "Y"))
			return put(parser, "...)");
		if (!put_all_of(parser, storage_classes) || !put_type(parser))
			return false;
	}
	return put(parser, ")");
}

/* The attributes, parameters and return type are shown in the opposite order. */
static bool put_function_type(struct d_parser *parser)
{
	if (!put_one_of(parser, conventions))
		return false;

	size_t start = parser->text->size;

	put(parser, " ");
	put_attributes(parser);

	size_t parameters = parser->text->size;

	if (!put_parameters(parser) || !move_back(parser, parameters, start))
		return false;

	size_t result = parser->text->size;

	return put_type(parser) && move_back(parser, result, start);
}

static bool put_delegate_type(struct d_parser *parser)
{
	const char *modifiers = parser->next;

	return skip(parser, put_modifiers) && put_or_follow(parser, put_function_type) &&
	       put(parser, "delegate") && put_from(parser, modifiers, put_modifiers);
}

/* Puts a type, and then in brackets the length or the key type that precedes it in the name. */
static bool put_indexed_type(struct d_parser *parser, d_rule *put_index)
{
	size_t start = parser->text->size;

	if (!put(parser, "[") || !put_index(parser) || !put(parser, "]"))
		return false;

	size_t element = parser->text->size;

	return put_type(parser) && move_back(parser, element, start);
}

static bool put_digits(struct d_parser *parser)
{
	return put_span(parser, strspn(parser->next, DIGITS));
}

static bool put_counted(struct d_parser *parser, d_rule *put_item)
{
	size_t count;

	if (!take_count(parser, 1, &count))
		return false;
	for (size_t i = 0; i < count; i++)
		if (!put(parser, i ? ", " : "") || !put_nested(parser, put_item))
			return false;
	return true;
}

static bool put_spelled_type(struct d_parser *parser)
{
	static const struct d_spelling wrappers[] = {
		{ "x", "const(" },  { "y", "immutable(" }, { "O", "shared(" },
		{ "Ng", "inout(" }, { "Nh", "__vector(" }, { 0 },
	};
	static const struct d_spelling basic_types[] = {
		{ "v", "void" },	 { "b", "bool" },	    { "g", "byte" },
		{ "h", "ubyte" },	 { "s", "short" },	    { "t", "ushort" },
		{ "i", "int" },		 { "k", "uint" },	    { "l", "long" },
		{ "m", "ulong" },	 { "zi", "cent" },	    { "zk", "ucent" },
		{ "f", "float" },	 { "d", "double" },	    { "e", "real" },
		{ "o", "ifloat" },	 { "p", "idouble" },	    { "j", "ireal" },
		{ "q", "cfloat" },	 { "r", "cdouble" },	    { "c", "creal" },
		{ "a", "char" },	 { "u", "wchar" },	    { "w", "dchar" },
		{ "n", "typeof(null)" }, { "Nn", "typeof(*null)" }, { 0 },
	};

	if (put_one_of(parser, wrappers))
		return put_type(parser) && put(parser, ")");
	if (take(parser, "P") && !is_at_function(parser))
		return put_type(parser) && put(parser, "*");
	if (is_at_function(parser))
		return put_function_type(parser) && put(parser, "function");
	if (take(parser, "D"))
		return put_delegate_type(parser);
	if (take(parser, "A"))
		return put_type(parser) && put(parser, "[]");
	if (take(parser, "G"))
		return put_indexed_type(parser, put_digits);
	if (take(parser, "H"))
		return put_indexed_type(parser, put_type);
	if (take(parser, "B"))
		return put(parser, "Tuple!(") && put_counted(parser, put_type) && put(parser, ")");
	if (take(parser, "C") || take(parser, "S") || take(parser, "E") || take(parser, "T"))
		return put_qualified_name(parser);
	return put_one_of(parser, basic_types);
}

static bool put_type(struct d_parser *parser)
{
	return put_or_follow(parser, put_spelled_type);
}

/* Values, which are arguments of templates */

static bool put_character(struct d_parser *parser, char type)
{
	size_t code;

	if (!take_number(parser, &code))
		return false;
	if (type == 'a' && code >= ' ' && code <= '~')
		text_printf(parser->text, "'%c'", (char)code);
	else if (type == 'a')
		text_printf(parser->text, "'\\x%02zx'", code);
	else
		text_printf(parser->text, type == 'u' ? "'\\u%04zx'" : "'\\U%08zx'", code);
	return true;
}

static bool put_integer(struct d_parser *parser, char type)
{
	size_t truth;

	if (is_one_of(type, "auw"))
		return put_character(parser, type);
	if (type == 'b')
		return take_number(parser, &truth) && put(parser, truth ? "true" : "false");
	return put_digits(parser) && put(parser, is_one_of(type, "htkm") ? "u" : "") &&
	       put(parser, is_one_of(type, "lm") ? "L" : "");
}

static bool put_sign(struct d_parser *parser)
{
	return put(parser, take(parser, "N") ? "-" : "");
}

static bool put_real(struct d_parser *parser)
{
	static const struct d_spelling special[] = {
		{ "NAN", "NaN" }, { "INF", "Inf" }, { "NINF", "-Inf" }, { 0 }
	};

	if (put_one_of(parser, special))
		return true;
	if (!put_sign(parser) || hex_digit(*parser->next) < 0)
		return false;
	put(parser, "0x");
	put_span(parser, 1);
	put(parser, ".");
	put_span(parser, strspn(parser->next, DIGITS "ABCDEF"));
	return take(parser, "P") && put(parser, "p") && put_sign(parser) && put_digits(parser);
}

static bool put_string(struct d_parser *parser)
{
	static const char controls[] = "\t\n\v\f\r", letters[] = "tnvfr";
	size_t length;

	if (!take_count(parser, 2, &length) || !take(parser, "_"))
		return false;
	put(parser, "\"");
	for (; length--; parser->next += 2, parser->steps++) {
		if (hex_digit(parser->next[0]) < 0 || hex_digit(parser->next[1]) < 0)
			return false;

		char byte = (char)(hex_digit(parser->next[0]) * 16 + hex_digit(parser->next[1]));

		if (byte >= ' ' && byte <= '~')
			text_put_char(parser->text, byte);
		else if (is_one_of(byte, controls))
			text_printf(parser->text, "\\%c",
				    letters[strchr(controls, byte) - controls]);
		else
			text_printf(parser->text, "\\x%.2s", parser->next);
	}
	return put(parser, "\"");
}

static d_rule put_element, put_pair;

/* `type` is the first letter of the value's type, or NUL if the name does not give that. */
static bool put_value(struct d_parser *parser, char type)
{
	if (take(parser, "n"))
		return put(parser, "null");
	if (take(parser, "i") || is_one_of(*parser->next, DIGITS "N"))
		return put_sign(parser) && put_integer(parser, type);
	if (take(parser, "e"))
		return put_real(parser);
	if (take(parser, "c"))
		return put_real(parser) && take(parser, "c") && put(parser, "+") &&
		       put_real(parser) && put(parser, "i");
	if (take(parser, "a"))
		return put_string(parser);
	if (take(parser, "w"))
		return put_string(parser) && put(parser, "w");
	if (take(parser, "d"))
		return put_string(parser) && put(parser, "d");
	if (take(parser, "A"))
		return put(parser, "[") &&
		       put_counted(parser, type == 'H' ? put_pair : put_element) &&
		       put(parser, "]");
	if (take(parser, "S"))
		return put(parser, "(") && put_counted(parser, put_element) && put(parser, ")");
	return take(parser, "f") && take(parser, "_D") && put_inner_symbol(parser);
}

static bool put_element(struct d_parser *parser)
{
	return put_value(parser, '\0');
}

static bool put_pair(struct d_parser *parser)
{
	return put_element(parser) && put(parser, ":") && put_element(parser);
}

/* Only a struct's value is shown with its type. */
static bool put_typed_value(struct d_parser *parser)
{
	const char *type = parser->next, *after;

	if (!skip(parser, put_type) ||
	    (*parser->next == 'S' && !parser->is_skipping && !put_from(parser, type, put_type)))
		return false;
	return put_value(parser, *(reference_at(parser, type, &after) ?: type));
}

/* Names */

static bool put_template_argument(struct d_parser *parser)
{
	size_t length;

	take(parser, "H"); /* it matched a specialisation */
	if (take(parser, "T"))
		return put_type(parser);
	if (take(parser, "V"))
		return put_typed_value(parser);
	if (take(parser, "S"))
		return take(parser, "_D") ? put_inner_symbol(parser) : put_qualified_name(parser);
	return take(parser, "X") && take_count(parser, 1, &length) && put_span(parser, length);
}

static bool is_template(const char *name)
{
	return starts_with(name, "__T") || starts_with(name, "__U");
}

static bool put_template(struct d_parser *parser)
{
	parser->next += strlen("__T");
	if (!put_nested(parser, put_symbol_name) || !put(parser, "!("))
		return false;
	for (const char *comma = ""; !take(parser, "Z"); comma = ", ")
		if (!put(parser, comma) || !put_nested(parser, put_template_argument))
			return false;
	return put(parser, ")");
}

/* Data that the compiler makes for a type or a module is shown as "vtable for NAME". */
static bool put_title(struct d_parser *parser, struct slice identifier)
{
	static const struct d_spelling titles[] = {
		{ "__init", "initializer for " },      { "__vtbl", "vtable for " },
		{ "__Class", "ClassInfo for " },       { "__Interface", "Interface for " },
		{ "__ModuleInfo", "ModuleInfo for " },
	};
	struct text *text = parser->text;
	const char *after = identifier.data + identifier.size;

	if (*after != 'Z' || (after[1] && after[1] != '.') || text->size == parser->start ||
	    parser->is_skipping)
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(titles); i++) {
		if (slice_is(identifier, titles[i].mangled)) {
			size_t end = --text->size; /* without the dot */

			return take(parser, titles[i].mangled) && put(parser, titles[i].shown) &&
			       move_back(parser, end, parser->start);
		}
	}
	return false;
}

static bool put_identifier(struct d_parser *parser)
{
	struct slice identifier;

	if (!take_count(parser, 1, &identifier.size))
		return false;
	identifier.data = parser->next;
	/* Before D 2.077 a template had a length too. */
	if (identifier.size >= strlen("__T1aZ") && is_template(parser->next))
		return put_template(parser) && parser->next == identifier.data + identifier.size;
	/* A parent such as __S1 only tells local symbols of one name apart. */
	if (identifier.size > strlen("__S") && take(parser, "__S")) {
		if (strspn(parser->next, DIGITS) >= identifier.size - strlen("__S")) {
			parser->next = identifier.data + identifier.size;
			return put_nested(parser, put_symbol_name);
		}
		parser->next = identifier.data;
	}
	if (slice_is(identifier, "__ctor"))
		return take(parser, "__ctor") && put(parser, "this");
	if (slice_is(identifier, "__dtor"))
		return take(parser, "__dtor") && put(parser, "~this");
	if (slice_is(identifier, "__postblit") && take(parser, "__postblitMFZ"))
		return put(parser, "this(this)");
	return put_title(parser, identifier) || put_span(parser, identifier.size);
}

static bool put_symbol_name(struct d_parser *parser)
{
	const char *after, *target = reference_at(parser, parser->next, &after);

	if (!target)
		return is_template(parser->next) ? put_template(parser) : put_identifier(parser);
	parser->next = after;
	return put_from(parser, target, put_identifier);
}

static bool is_at_symbol_name(const struct d_parser *parser)
{
	const char *after, *name = reference_at(parser, parser->next, &after) ?: parser->next;

	return is_one_of(*name, DIGITS) || is_template(parser->next);
}

/* What follows a function's name: M if it has a `this`, and its type without the return type. */
static bool put_signature(struct d_parser *parser)
{
	const char *modifiers = take(parser, "M") ? parser->next : NULL;

	if (modifiers)
		skip(parser, put_modifiers);
	if (!is_at_function(parser))
		return false;
	parser->next++;
	return skip(parser, put_attributes) && put_parameters(parser) &&
	       (!modifiers || parser->nesting || put_from(parser, modifiers, put_modifiers));
}

/* Functions that enclose a symbol always show their parameters, as they do in C++. */
static bool put_names(struct d_parser *parser, bool with_parameters)
{
	const char *dot = "";

	do {
		if (take(parser, "0")) /* a scope without a name */
			continue;
		if (!put(parser, dot) || !put_nested(parser, put_symbol_name))
			return false;
		dot = ".";

		/* What looks like a signature may be the next argument of a template instead. */
		const char *signature = parser->next;
		bool is_function = skip(parser, put_signature) && *parser->next;

		if (is_function &&
		    (parser->is_skipping || !(with_parameters || is_at_symbol_name(parser))))
			continue;
		parser->next = signature;
		if (is_function && !put_signature(parser))
			return false;
	} while (is_at_symbol_name(parser));
	return *dot;
}

static bool put_qualified_name(struct d_parser *parser)
{
	return put_names(parser, true);
}

/* A symbol ends with its type or return type, or with Z. A method's type may be a back-reference.
 */
static bool skip_symbol_type(struct d_parser *parser)
{
	if (take(parser, "M"))
		skip(parser, put_modifiers);
	return take(parser, "Z") || skip(parser, put_type);
}

static bool put_inner_symbol(struct d_parser *parser)
{
	return put_qualified_name(parser) && skip_symbol_type(parser);
}

bool text_put_d_name(struct text *text, const char *name, bool with_parameters)
{
	struct d_parser parser = { text, text->size, name, name, name + strlen(name) };

	if (take(&parser, "_Dmain"))
		put(&parser, "D main");
	else if (!take(&parser, "_D") || !put_names(&parser, with_parameters) ||
		 !skip_symbol_type(&parser))
		return false;
	/* gcc marks its copies of a function with suffixes such as .part.0. */
	if (*parser.next == '.' && with_parameters)
		text_printf(text, " [clone %s]", parser.next);
	return (!*parser.next || *parser.next == '.') && parser.steps < MOST_STEPS &&
	       text->size - parser.start <= LIMIT_NAME_LENGTH;
}
