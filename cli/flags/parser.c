#include "cli/flags/parser.h"

#include <assert.h>
#include <limits.h>
#include <math.h>

#include "base/scan.h"
#include "base/suggest.h"
#include "cli/flags/perf_flags.h"

static struct error *add_flags(struct verb_flags *flags, const struct flag *table,
			       const struct flag_group *group)
{
	for (; table && (table->letter || table->name); table++) {
		struct flag flag = *table;

		vec_for_each(earlier, &flags->list) {
			if (earlier->flag.letter == flag.letter)
				flag.letter = 0;
			if (earlier->flag.name && table->name &&
			    streq(earlier->flag.name, table->name))
				flag = (struct flag){ 0 };
		}
		if (flag.letter || flag.name)
			TRY(vec_push(&flags->list, (struct verb_flag){ flag, group }));
	}
	return NULL;
}

static void replace_help(struct verb_flags *flags, const struct flag_help *own)
{
	vec_for_each(each, &flags->list) {
		if (each->group && each->flag.name && streq(each->flag.name, own->name)) {
			each->flag.help = own->help;
			return;
		}
	}
	/* The verb has help for a shared flag that it does not take. */
	assert(false);
}

/* A shared flag gives up its letter where perf's verb means another thing by it. */
static void free_letters(struct verb_flags *flags, const struct verb *verb)
{
	for (struct perf_flag perfs = { 0 }; perf_flag_next(verb, &perfs);)
		vec_for_each(each, &flags->list)
			if (each->group && each->flag.letter == perfs.spelling.data[1])
				each->flag.letter = 0;
}

struct error *verb_flags_gather(const struct verb *verb, struct verb_flags *flags)
{
	TRY(add_flags(flags, verb->flags, NULL));
	for (const struct flag_group *group = common_flag_groups; group->flags; group++)
		if ((verb->common_flags & group->bits) == group->bits)
			TRY(add_flags(flags, group->flags, group));
	for (const struct flag_help *own = verb->common_help; own && own->name; own++)
		replace_help(flags, own);
	free_letters(flags, verb);
	return NULL;
}

void verb_flags_free(struct verb_flags *flags)
{
	vec_free(&flags->list);
}

struct flag_parser {
	const struct verb_flags *flags;
	const struct verb *verb;
	void *options;
	struct common_options *common;
	char **next; /* the first word not yet read */
};

/* One occurrence of a flag on the command line. */
struct flag_use {
	const struct verb_flag *flag; /* NULL if it is one that only perf has */
	struct perf_flag perfs;
	struct slice spelling;
	bool is_negated;
	const char *value; /* the attached value or NULL, until take_value() */
};

static void *member_of(const struct verb_flag *flag, void *options, struct common_options *common)
{
	return (char *)(flag->group ? common : options) + flag->flag.offset;
}

static struct error *store_number(const struct flag_use *use, void *member)
{
	bool is_real = use->flag->flag.type == FLAG_REAL;
	const char *text = use->value ?: "";
	char *end;
	double number = strtod(text, &end);

	if (end == text || *end || !(number >= 0) ||
	    (!is_real && (number != floor(number) || number > UINT_MAX)))
		return error_new(ERROR_USAGE, "%.*s takes a %snumber, not '%s'",
				 SLICE_ARGS(use->spelling), is_real ? "" : "whole ", text);
	if (is_real)
		*(double *)member = number;
	else
		*(unsigned *)member = (unsigned)number;
	return NULL;
}

static bool is_digits(const char *word)
{
	return *word && !word[strspn(word, "0123456789")];
}

static enum flag_type type_of(const struct flag_use *use)
{
	if (use->flag)
		return use->flag->flag.type;
	return use->is_negated ? FLAG_BOOL : use->perfs.type;
}

static struct error *take_value(struct flag_parser *parser, struct flag_use *use)
{
	enum flag_type type = type_of(use);
	const char *next = *parser->next;

	if (!flag_type_takes_value(type) && use->value)
		return error_new(ERROR_USAGE, "%.*s takes no value", SLICE_ARGS(use->spelling));
	if (!flag_type_takes_value(type) || use->value)
		return NULL;

	if (type == FLAG_ATTACHED_STRING ||
	    (type == FLAG_OPTIONAL_STRING && (!next || next[0] == '-')))
		use->value = "";
	else if (type == FLAG_OPTIONAL_NUMBER && (!next || !is_digits(next)))
		use->value = "1";
	else if (next)
		use->value = *parser->next++;
	else
		return error_new(ERROR_USAGE, "%.*s needs a value", SLICE_ARGS(use->spelling));
	return NULL;
}

static struct error *store(struct flag_parser *parser, struct flag_use use)
{
	void *member = member_of(use.flag, parser->options, parser->common);

	TRY(take_value(parser, &use));
	switch (use.flag->flag.type) {
	case FLAG_BOOL:
		*(bool *)member = !use.is_negated;
		break;
	case FLAG_CHOICE:
		*(enum flag_choice *)member = use.is_negated ? CHOICE_NO : CHOICE_YES;
		break;
	case FLAG_COUNT:
		*(unsigned *)member = use.is_negated ? 0 : *(unsigned *)member + 1;
		break;
	case FLAG_NUMBER:
	case FLAG_OPTIONAL_NUMBER:
	case FLAG_REAL:
		return store_number(&use, member);
	case FLAG_PATTERN:
		if (*(const char **)member)
			return error_new(ERROR_USAGE, "--%s was given twice; join patterns with |",
					 use.flag->flag.name);
		*(const char **)member = use.value;
		break;
	case FLAG_STRING:
	case FLAG_OPTIONAL_STRING:
	case FLAG_ATTACHED_STRING:
		*(const char **)member = use.value;
		break;
	case FLAG_LIST:
		return vec_push(&((struct strings *)member)->list, use.value);
	case FLAG_STEP:
	case FLAG_STEP_WITH_VALUE:
		if (use.is_negated)
			return error_new(ERROR_USAGE, "--%s cannot be negated",
					 use.flag->flag.name);
		return vec_push(&((struct flag_steps *)member)->list,
				(struct flag_step){ use.flag->flag.name, use.value });
	}
	return NULL;
}

static struct slice without_prefix(struct slice name, const char *prefix)
{
	size_t length = strlen(prefix);

	if (!slice_starts_with(name, prefix))
		return name;
	return (struct slice){ name.data + length, name.size - length };
}

static struct error *refuse_unknown(const struct flag_parser *parser, struct slice spelling)
{
	struct suggestion nearest = suggestion_for(without_prefix(spelling, "--"));

	vec_for_each(each, &parser->flags->list)
		if (each->flag.name && spelling.data[1] == '-')
			suggestion_consider(&nearest, each->flag.name);
	if (nearest.best)
		return error_new(ERROR_USAGE, "unknown flag %.*s; did you mean --%s?",
				 SLICE_ARGS(spelling), nearest.best);
	return error_new(ERROR_USAGE, "unknown flag %.*s; `perfsym %s --help` lists them",
			 SLICE_ARGS(spelling), parser->verb->name);
}

/* Returns whether `typed` spells `name`. --no-X negates X, and --X negates no-X. */
static bool spells(struct slice name, struct slice typed, bool may_abbreviate, bool *negates)
{
	struct slice bare_name = without_prefix(name, "no-"), bare = without_prefix(typed, "no-");

	*negates = (bare_name.size != name.size) != (bare.size != typed.size);
	if (may_abbreviate)
		bare_name.size = MIN(bare_name.size, bare.size);
	return bare.size && slices_equal(bare_name, bare);
}

static struct error *find_name(const struct flag_parser *parser, bool may_abbreviate,
			       struct flag_use *use)
{
	struct slice typed = without_prefix(use->spelling, "--");
	bool negates;

	vec_for_each(each, &parser->flags->list) {
		if (!spells(slice_of(each->flag.name ?: ""), typed, may_abbreviate, &negates) ||
		    (negates && flag_takes_value(&each->flag)))
			continue;
		if (use->flag && may_abbreviate &&
		    (use->flag->group != each->group ||
		     use->flag->flag.offset != each->flag.offset))
			return error_new(ERROR_USAGE, "%.*s could be --%s or --%s",
					 SLICE_ARGS(use->spelling), use->flag->flag.name,
					 each->flag.name);
		if (!use->flag || (use->is_negated && !negates)) {
			use->flag = each;
			use->is_negated = negates;
		}
	}
	return NULL;
}

static struct error *find_perfs_name(const struct flag_parser *parser, bool may_abbreviate,
				     struct flag_use *use)
{
	struct slice typed = without_prefix(use->spelling, "--");
	bool negates;

	for (struct perf_flag each = { 0 }; perf_flag_next(parser->verb, &each);) {
		if (!slice_starts_with(each.spelling, "--") ||
		    !spells(without_prefix(each.spelling, "--"), typed, may_abbreviate, &negates))
			continue;
		if (use->perfs.row)
			return error_new(ERROR_USAGE, "%.*s could be %.*s or %.*s",
					 SLICE_ARGS(use->spelling), SLICE_ARGS(use->perfs.spelling),
					 SLICE_ARGS(each.spelling));
		use->perfs = each;
		use->is_negated = negates;
	}
	return NULL;
}

/* A whole name outranks an abbreviation, and after that a flag of ours outranks one of perf's. */
static struct error *find_long_flag(const struct flag_parser *parser, struct flag_use *use)
{
	for (int may_abbreviate = 0; may_abbreviate <= 1; may_abbreviate++) {
		TRY(find_name(parser, may_abbreviate, use));
		if (!use->flag)
			TRY(find_perfs_name(parser, may_abbreviate, use));
		if (use->flag || use->perfs.row)
			return NULL;
	}
	return refuse_unknown(parser, use->spelling);
}

static struct error *find_letter(const struct flag_parser *parser, struct flag_use *use)
{
	vec_for_each(each, &parser->flags->list) {
		if (each->flag.letter == use->spelling.data[1]) {
			use->flag = each;
			return NULL;
		}
	}
	while (perf_flag_next(parser->verb, &use->perfs))
		if (slices_equal(use->perfs.spelling, use->spelling))
			return NULL;
	return refuse_unknown(parser, use->spelling);
}

/* Refuses a flag of perf's that asks for what perfsym does not do, and else checks its value. */
static struct error *pass_over(struct flag_parser *parser, struct flag_use use)
{
	const struct perf_flag *perfs = &use.perfs;

	assert(perfs->row);
	if (perfs->stance == (use.is_negated ? PERF_FLAG_ALWAYS : PERF_FLAG_NEVER))
		return error_new(ERROR_USAGE, "perf's %.*s is not supported; %s",
				 SLICE_ARGS(use.spelling), perfs->row->remark);
	TRY(take_value(parser, &use));
	if (perfs->takes_number && use.value && *use.value && !is_digits(use.value))
		return error_new(ERROR_USAGE, "%.*s takes a whole number, not '%s'",
				 SLICE_ARGS(use.spelling), use.value);
	if (!perfs->row->acts_as)
		return NULL;

	struct flag_use own = { .spelling = slice_of(perfs->row->acts_as) };

	TRY(find_name(parser, false, &own));
	assert(own.flag);
	return store(parser, own);
}

static struct error *apply(struct flag_parser *parser, struct flag_use use)
{
	return use.flag ? store(parser, use) : pass_over(parser, use);
}

static struct error *parse_letters(struct flag_parser *parser, const char *word)
{
	for (const char *letter = word + 1; *letter; letter++) {
		char spelling[] = { '-', *letter };
		struct flag_use use = { .spelling = { spelling, sizeof(spelling) } };

		TRY(find_letter(parser, &use));
		if (flag_type_takes_value(type_of(&use))) {
			use.value = letter[1] ? letter + 1 : NULL;
			return apply(parser, use);
		}
		TRY(apply(parser, use));
	}
	return NULL;
}

static struct error *parse_name(struct flag_parser *parser, const char *word)
{
	size_t length = strcspn(word, "=");
	struct flag_use use = { .spelling = { word, length },
				.value = word[length] ? word + length + 1 : NULL };

	TRY(find_long_flag(parser, &use));
	return apply(parser, use);
}

struct error *flags_parse(const struct verb_flags *flags, char **words, void *options,
			  struct invocation *invocation)
{
	struct flag_parser parser = {
		.flags = flags,
		.verb = invocation->verb,
		.options = options,
		.common = invocation->common,
		.next = words,
	};
	bool flags_have_ended = false;
	size_t count = 0;

	while (*parser.next) {
		char *word = *parser.next++;

		if (flags_have_ended || word[0] != '-' || !word[1]) {
			words[count++] = word;
			flags_have_ended |= parser.verb->takes_command;
		} else if (streq(word, "--")) {
			flags_have_ended = true;
		} else {
			TRY(word[1] == '-' ? parse_name(&parser, word)
					   : parse_letters(&parser, word));
		}
	}
	words[count] = NULL;
	invocation->arguments = words;
	invocation->argument_count = count;
	return NULL;
}

void flags_release(const struct verb_flags *flags, void *options, struct common_options *common)
{
	vec_for_each(each, &flags->list)
		if (flag_makes_list(&each->flag))
			vec_free(member_of(each, options, common));
}
