#include "profile/code/annotation.h"

#include "base/limits.h"
#include "base/owner.h"
#include "disasm/disassembler_set.h"
#include "profile/code/patches.h"
#include "profile/code/row_lines.h"
#include "profile/code/row_types.h"
#include "profile/code/versions.h"

enum {
	/* A little below the average, so that the rows seldom regrow. */
	ANNOTATION_BYTES_PER_ROW = 3
};

struct annotator {
	struct owner owner; /* the thread that is in annotate() */
	struct annotation_options options;
	size_t event_count;
	struct function_samples samples;
	struct target_finder finder;
	struct line_finder lines;
	struct disassembler_set disassemblers;
};

struct error *annotator_create_bare(const struct profile *profile,
				    const struct annotation_options *options,
				    struct annotator **annotator)
{
	*annotator = TRY_ALLOC(malloc(sizeof(**annotator)));
	**annotator = (struct annotator){
		.options = *options,
		.event_count = profile->totals.count,
		.finder.session = profile->session,
		.lines.files.recording = session_info(profile->session),
	};
	return NULL;
}

struct error *annotator_create(const struct profile *profile,
			       const struct annotation_options *options,
			       struct annotator **annotator)
{
	AUTO(annotator_destroyp) struct annotator *created = NULL;

	TRY(annotator_create_bare(profile, options, &created));
	TRY(function_samples_collect(profile, &created->samples));
	*annotator = TAKE(created);
	return NULL;
}

void annotator_destroy(struct annotator *annotator)
{
	if (!annotator)
		return;
	disassembler_set_free(&annotator->disassemblers);
	line_finder_free(&annotator->lines);
	target_finder_free(&annotator->finder);
	function_samples_free(&annotator->samples);
	free(annotator);
}

const struct function_samples *annotator_functions(const struct annotator *annotator)
{
	return &annotator->samples;
}

static struct error *disassembler_for(struct annotator *annotator, const struct code_read *read,
				      struct disassembler **disassembler)
{
	struct disasm_options options = { read->arch, read->is_thumb,
					  annotator->options.intel_syntax };

	return disassembler_set_get(&annotator->disassemblers, &options, disassembler);
}

/*
 * Counts instructions without storing them, and stops once the bytes left cannot reach the limit.
 */
static bool has_too_many_instructions(const struct function_code *code,
				      struct disassembler *disassembler)
{
	struct instruction instruction;

	for (size_t position = 0, count = 0;
	     position < code->read.size && count + code->read.size - position > LIMIT_INSTRUCTIONS;
	     position += instruction.size) {
		if (count++ == LIMIT_INSTRUCTIONS)
			return true;
		function_code_decode(code, disassembler, position, &instruction);
	}
	return false;
}

struct error *annotation_make_row(struct annotation *annotation, struct target_finder *finder,
				  const struct function_code *code,
				  const struct instruction *instruction,
				  struct annotated_instruction *row)
{
	struct code_target target;
	const char *text;

	TRY(find_code_target(finder, code, instruction, &annotation->arena, &target, &text));
	*row = (struct annotated_instruction){
		.instruction = *instruction,
		.text = text,
		.weights = annotation->no_weights,
		.target_name = target.name,
		.target_function = target.function,
		.target_index = SIZE_MAX,
	};
	return NULL;
}

struct error *annotation_add_samples(struct annotation *annotation,
				     struct annotated_instruction *row,
				     const struct sampled_place *place)
{
	struct row_place link = { place->number, row->places };

	if (row->weights == annotation->no_weights)
		row->weights = TRY_ALLOC(arena_array(&annotation->arena, annotation->event_count,
						     sizeof(struct weight)));
	weight_add((struct weight *)&row->weights[place->event_index], place->weight);
	row->places = TRY_ALLOC(arena_copy(&annotation->arena, &link, sizeof(link)));
	return NULL;
}

/* The index of the first version of the instruction that holds byte `position`, or SIZE_MAX. */
static size_t index_at(const struct annotation *annotation, uint64_t position)
{
	const struct annotated_instruction *items = annotation->instructions.items;
	size_t low = 0, high = annotation->instructions.count;

	if (position >= annotation->code.size)
		return SIZE_MAX;
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (annotation_position(annotation, items[middle].instruction.address) <= position)
			low = middle;
		else
			high = middle;
	}
	while (low && items[low - 1].instruction.address == items[low].instruction.address)
		low--;
	return low;
}

static struct error *list_unchanged(struct annotation *annotation,
				    const struct version_request *request)
{
	const struct function_code *code = request->code;
	const struct sampled_function *sampled = request->sampled;
	struct instruction instruction;
	struct annotated_instruction row;

	TRY(vec_reserve(&annotation->instructions,
			MIN(code->read.size / ANNOTATION_BYTES_PER_ROW, LIMIT_INSTRUCTIONS)));
	for (size_t position = 0; position < code->read.size; position += instruction.size) {
		function_code_decode(code, request->disassembler, position, &instruction);
		TRY(annotation_make_row(annotation, request->finder, code, &instruction, &row));
		TRY(vec_push(&annotation->instructions, row));
	}
	for (size_t i = 0; i < sampled->places.count; i++) {
		const struct sampled_place *place = &sampled->places.items[i];
		size_t index = index_at(annotation, place->position);

		if (index != SIZE_MAX)
			TRY(annotation_add_samples(annotation,
						   &annotation->instructions.items[index], place));
	}
	return NULL;
}

static struct error *add_instructions(struct annotation *annotation, struct version_request request)
{
	const struct function *function = annotation->function;
	size_t size = annotation->event_count * sizeof(struct weight);
	AUTO(vec_free) struct code_changes changes = { 0 };

	if (has_too_many_instructions(request.code, request.disassembler))
		return error_new(ERROR_LIMIT, "it has more than %zu instructions",
				 LIMIT_INSTRUCTIONS);
	annotation->totals = annotation->no_weights =
		TRY_ALLOC(arena_alloc(&annotation->arena, size + 1));
	if (request.sampled->totals)
		annotation->totals =
			TRY_ALLOC(arena_copy(&annotation->arena, request.sampled->totals, size));
	TRY(text_pokes_changes(function->object, function->symbol.offset, annotation->code.size,
			       &changes));
	request.changes = &changes;
	return changes.list.count ? list_versions(annotation, &request)
				  : list_unchanged(annotation, &request);
}

static void link_jumps(struct annotation *annotation)
{
	vec_for_each(each, &annotation->instructions) {
		const struct instruction *jump = &each->instruction;

		if (!each->target_name || jump->is_target_data ||
		    (jump->flow != FLOW_JUMP && jump->flow != FLOW_BRANCH))
			continue;
		each->target_index =
			index_at(annotation, annotation_position(annotation, jump->target));
		if (each->target_index != SIZE_MAX)
			annotation->instructions.items[each->target_index].is_jump_target = true;
	}
}

/* A function without samples is shown as it was at the end of the recording. */
static struct time_span sampled_period(const struct sampled_function *sampled)
{
	struct time_span period = { AFTER_ALL_POKES, BEFORE_ALL_POKES };

	if (!sampled->places.count)
		return (struct time_span){ AFTER_ALL_POKES, AFTER_ALL_POKES };
	vec_for_each(place, &sampled->places) {
		uint64_t time = MIN(MAX(place->code_time, BEFORE_ALL_POKES), AFTER_ALL_POKES);

		period = (struct time_span){ MIN(period.start, time), MAX(period.end, time) };
	}
	return period;
}

static struct error *make_annotation(struct annotator *annotator,
				     const struct sampled_function *sampled,
				     struct annotation **result)
{
	const struct annotation_options *options = &annotator->options;
	const struct function *function = sampled->function;
	AUTO(function_code_free) struct function_code code = { 0 };
	struct version_request request = {
		.code = &code,
		.sampled = sampled,
		.period = sampled_period(sampled),
		.finder = &annotator->finder,
	};

	TRY(function_code_read_best(function, sampled->places.count, request.period.end, &code));
	TRY(disassembler_for(annotator, &code.read, &request.disassembler));

	AUTO(annotation_freep)
	struct annotation *annotation = TRY_ALLOC(calloc(1, sizeof(*annotation)));

	annotation->function = function;
	annotation->event_count = annotator->event_count;
	annotation->code = code.read;
	TRY(add_instructions(annotation, request));
	link_jumps(annotation);
	if (options->lines || options->source)
		TRY(annotation_add_lines(annotation, &annotator->lines, options,
					 &session_options(annotator->finder.session)->resolve));
	if (options->types)
		TRY(annotation_add_types(annotation, options->types));
	if (options->patched && code.read.source != CODE_FILE)
		TRY(mark_patches(annotation, request.disassembler, &annotator->finder));
	*result = TAKE(annotation);
	return NULL;
}

struct error *annotate_places(struct annotator *annotator, const struct sampled_function *sampled,
			      struct annotation **annotation)
{
	owner_claim(&annotator->owner);

	struct error *error = make_annotation(annotator, sampled, annotation);

	owner_release(&annotator->owner);
	return error;
}

struct error *annotate(struct annotator *annotator, const struct function *function,
		       struct annotation **annotation)
{
	const struct sampled_function unsampled = { function };

	return annotate_places(annotator,
			       function_samples_of(&annotator->samples, function) ?: &unsampled,
			       annotation);
}

struct error *annotator_source_line(struct annotator *annotator,
				    const struct annotation *annotation,
				    const struct source_line *found, uint32_t line,
				    struct source_text *text)
{
	struct source_line wanted = *found;

	*text = (struct source_text){ 0 };
	wanted.line = line;
	/* Debug information that has the text itself gives nothing to check a file by. */
	if (found->text && line != found->line)
		return NULL;
	return source_files_line(&annotator->lines.files, annotation->function->object, &wanted,
				 text);
}

void annotation_free(struct annotation *annotation)
{
	if (!annotation)
		return;
	vec_free(&annotation->instructions);
	vec_free(&annotation->withheld_files);
	arena_free(&annotation->arena);
	free(annotation);
}
