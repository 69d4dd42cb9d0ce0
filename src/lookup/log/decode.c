#include "lookup/log/decode.h"

#include "lookup/log/choice.h"
#include "lookup/log/parse.h"

struct log_decoder {
	struct decode_options options;
	struct log_parser parser;
	struct site_cache sites;
	struct refutations refutations;
	struct code_decoder code;

	struct decoded_entry entry;
	struct text out;
	const char *last_problem;
	uint64_t entry_count, unknown_count;
	bool has_noted_assumption;
};

struct error *log_decoder_create(const struct decode_options *options, struct log_decoder **result)
{
	AUTO(log_decoder_destroyp)
	struct log_decoder *decoder = TRY_ALLOC(calloc(1, sizeof(*decoder)));
	struct build_finder *builds = &decoder->sites.builds;

	decoder->options = *options;
	decoder->code.no_demangle = options->style.no_demangle;
	*builds = (struct build_finder){ options->search, options->notifier,
					 .programs = options->programs };
	builds->search.no_kcore = true;
	TRY(pool_create(options->jobs, &builds->pool));
	TRY(store_create(NULL, builds->pool, &builds->search.store));
	TRY(catalog_create(&builds->search, builds->notifier, builds->pool,
			   &builds->program_catalog));
	*result = TAKE(decoder);
	return NULL;
}

void log_decoder_destroy(struct log_decoder *decoder)
{
	if (!decoder)
		return;
	site_cache_free(&decoder->sites);
	store_destroy(decoder->sites.builds.search.store);
	pool_destroy(decoder->sites.builds.pool);
	log_parser_free(&decoder->parser);
	refutations_free(&decoder->refutations);
	code_decoder_free(&decoder->code);
	vec_free(&decoder->entry.frames);
	vec_free(&decoder->entry.code.instructions);
	text_free(&decoder->out);
	free(decoder);
}

static struct error *add_frame(struct log_decoder *decoder, struct decoded_frame frame)
{
	const struct logged_build *kernel = frame.match ? frame.match->build->kernel : NULL;

	if (!frame.match && !frame.problem)
		return NULL;
	if (kernel && kernel->is_assumed && !decoder->has_noted_assumption) {
		notify(decoder->options.notifier, NOTICE_NOTE,
		       "the log names no kernel, so it is read as the running one's");
		decoder->has_noted_assumption = true;
	}
	decoder->unknown_count += !frame.match;
	return vec_push(&decoder->entry.frames, frame);
}

static struct error *add_code(struct log_decoder *decoder, const struct judged_batch *judged,
			      size_t index, struct arena *arena)
{
	const struct cpu_state *state = &judged->batch->states.items[index];
	const struct checked_state *checked = &judged->states.items[index];
	const struct log_frame *frame =
		state->frame ? &judged->batch->frames.items[state->frame - 1] : NULL;
	struct code_evidence evidence = { state, frame ? &frame->query : NULL };
	struct decoded_entry *entry = &decoder->entry;

	if (frame && checked->match) {
		entry->code_differs = checked->comparison.differs;
		if (!refutation_of(&decoder->refutations, frame, checked->match->build) &&
		    (state->code_size || !checked->match->build->needs_code)) {
			evidence.found = &checked->match->answer.found;
			evidence.comparison = &checked->comparison;
		}
		if (entry->code_differs || evidence.found)
			entry->compared_with = build_name(checked->match->build);
	}
	entry->has_code = true;
	return code_decode(&decoder->code, &evidence, arena, &entry->code);
}

static struct error *write_entry(struct log_decoder *decoder)
{
	const struct decode_options *options = &decoder->options;
	struct text *out = &decoder->out;

	if (options->json) {
		text_puts(out, decoder->entry_count++ ? "," : "[");
		entry_put_json(out, &options->style, &decoder->entry);
		text_put_char(out, '\n');
	} else {
		entry_put_text(out, &options->style, &decoder->entry, &decoder->last_problem);
	}
	return text_flush_if_full(out, options->sink);
}

struct error *log_decode(struct log_decoder *decoder, struct slice lines)
{
	AUTO(log_batch_free) struct log_batch batch = { 0 };
	AUTO(judged_batch_free) struct judged_batch judged = { &batch };
	struct decoded_entry *decoded = &decoder->entry;

	TRY(log_parse(&decoder->parser, lines, &batch));
	TRY(sites_find(&decoder->sites, &batch, &judged.sites));
	TRY(batch_judge(&decoder->refutations, &judged));
	vec_for_each(entry, &batch.entries) {
		vec_free(&decoded->code.instructions);
		*decoded = (struct decoded_entry){ entry, decoded->frames };
		decoded->frames.count = 0;
		for (size_t i = 0; i < entry->frame_count; i++)
			TRY(add_frame(decoder, frame_choose(&decoder->refutations, &judged,
							    entry->first_frame + i)));
		if (entry->state)
			TRY(add_code(decoder, &judged, entry->state - 1, &batch.arena));
		TRY(write_entry(decoder));
	}
	return text_flush(&decoder->out, decoder->options.sink);
}

struct error *log_decoder_finish(struct log_decoder *decoder, uint64_t *unknown_count)
{
	*unknown_count = decoder->unknown_count;
	if (decoder->options.json)
		text_puts(&decoder->out, decoder->entry_count ? "]\n" : "[]\n");
	return text_flush(&decoder->out, decoder->options.sink);
}
