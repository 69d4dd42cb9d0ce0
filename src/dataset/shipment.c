#include "dataset/shipment.h"

#include "base/limits.h"
#include "dataset/layout.h"
#include "dataset/notes.h"
#include "dataset/recording_id.h"
#include "recording/wall_clock.h"

struct shipment {
	const char *root;
	struct output_options options;
	const struct dataset_labels *labels;
	VEC(struct dataset_part *) parts;
	uint64_t samples;
	bool is_incomplete;
};

/* What a shipment needs only while its session runs. */
struct shipment_loader {
	struct note_reader reader;
	struct shipment *shipment;
	const struct recording_info *info;
	struct dataset_events events;
	struct pool *pool;

	/* The stacks that were written: by a day and one half of an id, its other half. */
	struct table written;
	struct arena halves;
};

struct error *shipment_create(const char *root, const struct output_options *options,
			      const struct dataset_labels *labels, struct shipment **shipment)
{
	*shipment = TRY_ALLOC(malloc(sizeof(**shipment)));
	**shipment = (struct shipment){ root, *options, labels };
	return NULL;
}

void shipment_destroy(struct shipment *shipment)
{
	if (!shipment)
		return;
	vec_for_each(part, &shipment->parts) {
		part_close(*part);
		free(*part);
	}
	vec_free(&shipment->parts);
	free(shipment);
}

uint64_t shipment_samples(const struct shipment *shipment)
{
	return shipment->samples;
}

bool shipment_is_incomplete(const struct shipment *shipment)
{
	return shipment->is_incomplete;
}

static struct error *find_part(struct shipment *shipment, uint64_t time_of_day,
			       struct dataset_part **found)
{
	uint32_t day = time_of_day ? (uint32_t)(time_of_day / NS_PER_SECOND / SECONDS_PER_DAY)
				   : UNKNOWN_DAY;

	for (size_t i = 0; i < shipment->parts.count; i++) {
		*found = shipment->parts.items[i];
		if ((*found)->day == day)
			return NULL;
	}
	if (shipment->parts.count == LIMIT_DATASET_DAYS)
		return error_new(ERROR_LIMIT, "the samples are of more than %d days",
				 LIMIT_DATASET_DAYS);
	TRY(vec_reserve(&shipment->parts, 1));
	*found = TRY_ALLOC(calloc(1, sizeof(**found)));
	shipment->parts.items[shipment->parts.count++] = *found;
	(*found)->day = day;
	return part_begin(*found, shipment->root, &shipment->options, shipment->labels);
}

/* Ends the largest row groups until the rest fit. */
static struct error *bound_rows(struct shipment *shipment, struct pool *pool)
{
	for (;;) {
		struct parquet_writer *largest = NULL;
		size_t held = 0;

		vec_for_each(part, &shipment->parts) {
			struct parquet_writer *samples = &(*part)->samples.writer,
					      *stacks = &(*part)->stacks.writer,
					      *larger = stacks->held > samples->held ? stacks
										     : samples;

			held += samples->held + stacks->held;
			if (!largest || larger->held > largest->held)
				largest = larger;
		}
		if (likely(held <= LIMIT_DATASET_ROWS))
			return NULL;
		TRY(parquet_end_row_group(largest, pool));
	}
}

static void forget_stacks(struct shipment_loader *loader)
{
	table_free(&loader->written);
	arena_free(&loader->halves);
}

static struct error *write_stack_once(struct shipment_loader *loader, struct dataset_part *part,
				      const struct noted_stack *stack)
{
	struct content_id id = stack->id;
	uint64_t key = id.words[0] + part->day;
	const uint64_t *half;

	table_for_each_match(half, &loader->written, key)
		if (*half == id.words[1])
			return NULL;
	if (loader->written.count == LIMIT_DATASET_STACKS)
		forget_stacks(loader);
	half = TRY_ALLOC(arena_copy(&loader->halves, &id.words[1], sizeof(*half)));
	TRY(table_add(&loader->written, key, half));
	return part_add_stack(part, id, stack->frames, stack->depth);
}

static uint64_t time_of_day(const struct shipment_loader *loader, uint64_t time)
{
	return time ? recording_time_of_day(loader->info, time) : 0;
}

static struct error *load_sample(struct note_reader *reader, const struct dataset_sample *sample,
				 const struct noted_stack *stack)
{
	struct shipment_loader *loader = container_of(reader, struct shipment_loader, reader);
	struct sample_row row = { sample, NULL, time_of_day(loader, sample->time), stack->leaf };
	struct dataset_part *part;

	/* No filter may move a sample to another day, where a second export could add it again. */
	TRY(find_part(loader->shipment, time_of_day(loader, sample->dated), &part));
	TRY(dataset_event_of(&loader->events, loader->info, sample->event, &row.event));
	if (stack->depth) {
		TRY(write_stack_once(loader, part, stack));
		row.stack_id = &stack->id;
	}
	TRY(samples_add_row(&part->samples.writer, &row));
	loader->shipment->samples++;
	return bound_rows(loader->shipment, loader->pool);
}

static void loader_free(struct shipment_loader *loader)
{
	dataset_events_free(&loader->events);
	forget_stacks(loader);
}

static int compare_days(const void *a, const void *b)
{
	const struct dataset_part *const *first = a, *const *second = b;

	return COMPARE((*first)->day, (*second)->day);
}

struct error *shipment_fill(struct shipment *shipment, const struct input *input,
			    struct session_options options)
{
	struct recording_identifier identifier;
	AUTO(session_destroyp) struct session *session = NULL;
	AUTO(loader_free)
	struct shipment_loader loader = { { load_sample }, shipment, input->info };

	recording_identifier_init(&identifier, reader_source(input->stored.reader));
	TRY(input_create_session(input, &identifier.source, options, &session));
	loader.pool = session_catalog(session)->pool;
	TRY(notes_run_session(session, &loader.reader));
	session_warn(session);
	shipment->is_incomplete = input->info->is_incomplete;
	if (!recording_has_clock(input->info))
		notify(options.notifier, NOTICE_WARNING,
		       "%s: its `time` and `date` are NULL, since it " NO_CLOCK_REFERENCE,
		       input->path);

	struct content_id recording = recording_identifier_end(&identifier);

	/* Two exports at once then meet at their first part, and the loser adds no more. */
	vec_sort(&shipment->parts, compare_days);
	vec_for_each(part, &shipment->parts)
		TRY(part_finish(*part, loader.pool, recording, input->info->hostname));
	return NULL;
}

/* Takes a step with each part, up to the first that conflicts. */
static struct error *each_part(struct shipment *shipment,
			       struct error *(*step)(struct dataset_part *, enum part_standing *),
			       enum part_standing *worst, const char **conflict)
{
	*worst = PART_IS_THERE;
	vec_for_each(part, &shipment->parts) {
		enum part_standing standing;

		TRY(step(*part, &standing));
		*worst = MAX(*worst, standing);
		if (standing == PART_CONFLICTS) {
			*conflict = (*part)->samples.path;
			break;
		}
	}
	return NULL;
}

struct error *shipment_publish(struct shipment *shipment, enum part_standing *standing,
			       const char **conflict)
{
	TRY(each_part(shipment, part_compare, standing, conflict));
	return *standing == PART_CONFLICTS ? NULL
					   : each_part(shipment, part_publish, standing, conflict);
}
