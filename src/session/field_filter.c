#include "session/field_filter.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>

#include "base/limits.h"
#include "capture/number_set.h"
#include "resolve/frame_store.h"

/* Of two operators that begin alike, the longer comes first. */
enum filter_operator {
	FILTER_EQUAL,
	FILTER_UNEQUAL,
	FILTER_AT_MOST,
	FILTER_LESS,
	FILTER_AT_LEAST,
	FILTER_MORE,
	FILTER_HAS_BITS,
	FILTER_GLOB,
	FILTER_NOT,
	FILTER_AND,
	FILTER_OR,
};

static const char *const comparisons[] = { "==", "!=", "<=", "<", ">=", ">", "&", "~" };

/* AND is the lesser of two truths, and OR the greater. */
enum filter_truth {
	TRUTH_NO,
	TRUTH_UNKNOWN,
	TRUTH_YES,
};

enum filter_operand {
	OPERAND_FIELD,
	OPERAND_FUNCTION, /* FIELD.function */
	OPERAND_CPU,
	OPERAND_COMM,
};

struct filter_node {
	enum filter_operator kind;
	const struct filter_node *left, *right;

	/* The rest is for a comparison. */
	enum filter_operand operand;
	const struct tracepoint_field **fields; /* by event index; NULL where there is none */
	const char *text;
	uint64_t number;
	struct number_set cpus; /* of CPUS{...}, in the filter's arena */
};

struct field_filter {
	const struct filter_node *root;
	size_t event_count;
	struct tracepoint_formats formats;
	struct arena arena;
};

/* Parsing. */

struct filter_parser {
	struct field_filter *filter;
	const struct recording_info *info;
	const char *next;
};

static struct error *expected(const struct filter_parser *parser, const char *what)
{
	return *parser->next
		       ? error_new(ERROR_USAGE, "--filter: expected %s at '%s'", what, parser->next)
		       : error_new(ERROR_USAGE, "--filter: expected %s at the end", what);
}

static void skip_blanks(struct filter_parser *parser)
{
	while (isspace((unsigned char)*parser->next))
		parser->next++;
}

static bool accept(struct filter_parser *parser, const char *token)
{
	skip_blanks(parser);
	if (!starts_with(parser->next, token))
		return false;
	parser->next += strlen(token);
	return true;
}

static struct error *take_text(struct filter_parser *parser, size_t length, const char **text)
{
	*text = TRY_ALLOC(arena_string(&parser->filter->arena, parser->next, length));
	parser->next += length;
	return NULL;
}

/* Sets `is_text` unless the operand is a number. A real field hides CPU and COMM, as in the kernel.
 */
static struct error *find_operand(struct filter_parser *parser, const char *name,
				  struct filter_node *node, bool *is_text)
{
	struct field_filter *filter = parser->filter;
	const struct tracepoint_field *first = NULL;

	node->fields =
		TRY_ALLOC(arena_array(&filter->arena, filter->event_count, sizeof(*node->fields)));
	for (size_t i = 0; i < filter->event_count; i++) {
		const struct tracepoint_field *field =
			tracepoint_field_of(&filter->formats, parser->info->events.items[i], name);

		first = first ?: field;
		if (field && field->kind != first->kind)
			return error_new(ERROR_USAGE, "--filter: '%s' has another type in %s", name,
					 parser->info->events.items[i]->name);
		node->fields[i] = field;
	}
	if (!first && slice_is_among(slice_of(name), "CPU cpu common_cpu"))
		node->operand = OPERAND_CPU;
	else if (!first && slice_is_among(slice_of(name), "COMM comm"))
		node->operand = OPERAND_COMM;
	else if (!first)
		return tracepoint_missing_field(parser->info, &filter->formats, "--filter",
						slice_of(name));
	else if (first->kind == TRACEPOINT_ARRAY)
		return error_new(ERROR_USAGE, "--filter: '%s' is an array", name);
	else if (first->kind == TRACEPOINT_INTEGER && accept(parser, ".function"))
		node->operand = OPERAND_FUNCTION;
	*is_text = node->operand == OPERAND_COMM || node->operand == OPERAND_FUNCTION ||
		   (first && first->kind == TRACEPOINT_STRING);
	return NULL;
}

static struct error *parse_text(struct filter_parser *parser, struct filter_node *node)
{
	char quote[] = { *parser->next, '\0' };

	if (*quote != '"' && *quote != '\'') {
		size_t length = strcspn(parser->next, " \t\n()&|");

		return length ? take_text(parser, length, &node->text)
			      : expected(parser, "a string");
	}
	parser->next++;
	TRY(take_text(parser, strcspn(parser->next, quote), &node->text));
	return accept(parser, quote) ? NULL : expected(parser, "a closing quote");
}

static struct error *parse_cpus(struct filter_parser *parser, struct filter_node *node)
{
	AUTO(vec_free) struct number_set cpus = { 0 };
	const char *list;

	TRY(take_text(parser, strcspn(parser->next, "}"), &list));
	TRY(number_set_parse(list, "CPUs", &cpus));
	node->cpus.list.count = cpus.list.count;
	node->cpus.list.items = TRY_ALLOC(arena_copy(&parser->filter->arena, cpus.list.items,
						     cpus.list.count * sizeof(*cpus.list.items)));
	return accept(parser, "}") ? NULL : expected(parser, "}");
}

static struct error *parse_number(struct filter_parser *parser, struct filter_node *node)
{
	const char *start = parser->next;
	char *end;

	if (node->kind == FILTER_HAS_BITS && accept(parser, "CPUS{"))
		return parse_cpus(parser, node);
	errno = 0;
	node->number = strtoull(start, &end, 0);
	if (!isdigit((unsigned char)start[*start == '-']) || errno || isalnum((unsigned char)*end))
		return expected(parser, "a number");
	parser->next = end;
	return NULL;
}

static struct error *parse_comparison(struct filter_parser *parser, struct filter_node *node)
{
	size_t length = 0;
	const char *name;
	bool is_text = false;

	while (isalnum((unsigned char)parser->next[length]) || parser->next[length] == '_')
		length++;
	if (!length)
		return expected(parser, "a field");
	TRY(take_text(parser, length, &name));
	TRY(find_operand(parser, name, node, &is_text));
	if (accept(parser, ".ustring"))
		return error_new(ERROR_USAGE,
				 "--filter: the text that %s points at is not recorded", name);
	while (node->kind <= FILTER_GLOB && !accept(parser, comparisons[node->kind]))
		node->kind++;
	if (node->kind > FILTER_GLOB)
		return expected(parser, "a comparison such as ==");
	if (node->kind > FILTER_UNEQUAL && is_text != (node->kind == FILTER_GLOB))
		return error_new(ERROR_USAGE,
				 "--filter: '%s' is %s, and cannot be compared with %s", name,
				 is_text ? "a string" : "a number", comparisons[node->kind]);
	skip_blanks(parser);
	for (size_t i = 0; !is_text && *parser->next == '-' && i < parser->filter->event_count; i++)
		if (node->fields[i] && !node->fields[i]->is_signed)
			return error_new(ERROR_USAGE,
					 "--filter: '%s' is unsigned, so it is never negative",
					 name);
	return is_text ? parse_text(parser, node) : parse_number(parser, node);
}

static struct error *parse_chain(struct filter_parser *parser, enum filter_operator kind,
				 const struct filter_node **result);

static struct error *parse_factor(struct filter_parser *parser, const struct filter_node **result)
{
	if (accept(parser, "(")) {
		TRY(parse_chain(parser, FILTER_OR, result));
		return accept(parser, ")") ? NULL : expected(parser, ")");
	}

	struct filter_node *node = TRY_ALLOC(arena_new(&parser->filter->arena, struct filter_node));

	*result = node;
	if (!accept(parser, "!"))
		return parse_comparison(parser, node);
	node->kind = FILTER_NOT;
	return parse_factor(parser, &node->left);
}

/* Parses terms that are joined by || or by &&. */
static struct error *parse_chain(struct filter_parser *parser, enum filter_operator kind,
				 const struct filter_node **result)
{
	TRY(kind == FILTER_OR ? parse_chain(parser, FILTER_AND, result)
			      : parse_factor(parser, result));
	if (!accept(parser, kind == FILTER_OR ? "||" : "&&"))
		return NULL;

	struct filter_node *node = TRY_ALLOC(arena_new(&parser->filter->arena, struct filter_node));

	*node = (struct filter_node){ kind, *result };
	*result = node;
	return parse_chain(parser, kind, &node->right);
}

struct error *field_filter_create(const char *text, const struct recording_info *info,
				  struct field_filter **result)
{
	AUTO(field_filter_destroyp)
	struct field_filter *filter = TRY_ALLOC(calloc(1, sizeof(*filter)));
	struct filter_parser parser = { filter, info, text };

	if (strlen(text) > LIMIT_FILTER)
		return error_new(ERROR_USAGE, "--filter: longer than the limit of %d bytes",
				 LIMIT_FILTER);
	filter->event_count = info->events.count;
	TRY(tracepoint_formats_parse(info, &filter->formats));
	TRY(parse_chain(&parser, FILTER_OR, &filter->root));
	if (*parser.next)
		return expected(&parser, "&& or ||");
	*result = TAKE(filter);
	return NULL;
}

void field_filter_destroy(struct field_filter *filter)
{
	if (!filter)
		return;
	tracepoint_formats_free(&filter->formats);
	arena_free(&filter->arena);
	free(filter);
}

/* Testing. */

struct filter_test {
	const struct field_filter *filter;
	const struct resolved_sample *sample;
	struct frame_store *frames;
	struct text string;
	struct error *error;
};

static enum filter_truth truth_of(bool fact)
{
	return fact ? TRUTH_YES : TRUTH_NO;
}

/* As in the kernel, the constant is cast to the type of the field. */
static enum filter_truth compare_number(const struct filter_node *node, uint64_t value, size_t size,
					bool is_signed)
{
	uint64_t constant = node->number & (UINT64_MAX >> (64 - 8 * size));

	if (node->cpus.list.count)
		return truth_of(value <= INT32_MAX &&
				number_set_contains(&node->cpus, (int32_t)value));
	if (is_signed)
		constant = sign_extend(constant, (unsigned)(8 * size));

	int order =
		is_signed ? COMPARE((int64_t)value, (int64_t)constant) : COMPARE(value, constant);
	const bool holds[] = { !order, order, order <= 0, order<0, order >= 0, order> 0,
			       value & constant };

	return truth_of(holds[node->kind]);
}

/* The kernel takes a leading ! in a pattern for a negation. */
static enum filter_truth compare_text(const struct filter_node *node, const char *text)
{
	bool is_negated = *node->text == '!';

	if (node->kind == FILTER_GLOB)
		return truth_of((fnmatch(node->text + is_negated, text, 0) == 0) != is_negated);
	return truth_of(streq(text, node->text) == (node->kind == FILTER_EQUAL));
}

static const struct tracepoint_field *
field_in(const struct filter_test *test, const struct filter_node *node, const struct event *event)
{
	return event->attr.type == PERF_TYPE_TRACEPOINT && event->index < test->filter->event_count
		       ? node->fields[event->index]
		       : NULL;
}

static enum filter_truth compare_function(struct filter_test *test, const struct filter_node *node,
					  uint64_t address)
{
	const struct frame *frame;

	test->error =
		frame_store_at(test->frames, test->sample->context, MODE_KERNEL, ADDRESS_ASKED,
			       RUNTIME_ADDR(address), test->sample->sample->time, &frame);
	if (test->error || !frame->is_named)
		return TRUTH_UNKNOWN;
	return compare_text(node, frame->function->name);
}

static enum filter_truth compare_field(struct filter_test *test, const struct filter_node *node)
{
	const struct resolved_sample *sample = test->sample;
	const struct tracepoint_field *field = field_in(test, node, sample->record->event);
	struct bytes payload = resolved_payload(sample);
	struct slice string;
	uint64_t value;

	if (!field && sample->span && sample->span->end_context) {
		field = field_in(test, node, sample->span->end.event);
		payload = record_payload(&sample->span->end);
	}
	if (field && field->kind == TRACEPOINT_STRING &&
	    tracepoint_read_string(field, payload, &string)) {
		test->string.size = 0;
		text_put(&test->string, string.data, string.size);
		return compare_text(node, text_string(&test->string));
	}
	if (!field || field->kind != TRACEPOINT_INTEGER ||
	    !tracepoint_read_integer(field, payload, &value))
		return TRUTH_UNKNOWN;
	return node->operand == OPERAND_FUNCTION
		       ? compare_function(test, node, value)
		       : compare_number(node, value, field->size, field->is_signed);
}

static enum filter_truth evaluate(struct filter_test *test, const struct filter_node *node)
{
	uint32_t cpu = test->sample->sample->cpu;

	if (test->error)
		return TRUTH_UNKNOWN;
	if (node->kind == FILTER_NOT)
		return TRUTH_YES - evaluate(test, node->left);
	if (node->kind > FILTER_NOT) {
		enum filter_truth left = evaluate(test, node->left),
				  right = evaluate(test, node->right);

		return node->kind == FILTER_AND ? MIN(left, right) : MAX(left, right);
	}
	if (node->operand == OPERAND_CPU)
		return cpu == NO_CPU ? TRUTH_UNKNOWN
				     : compare_number(node, cpu, sizeof(cpu), false);
	if (node->operand == OPERAND_COMM)
		return compare_text(node, test->sample->thread->comm);
	return compare_field(test, node);
}

struct error *field_filter_test(const struct field_filter *filter,
				const struct resolved_sample *sample, struct frame_store *frames,
				bool *passes)
{
	struct filter_test test = { filter, sample, frames };

	*passes = evaluate(&test, filter->root) == TRUTH_YES;

	struct error *error = error_first(test.error, text_error(&test.string));

	text_free(&test.string);
	return error;
}
