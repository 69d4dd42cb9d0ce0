#include "dataset/part.h"

#include "dataset/layout.h"

static struct error *begin_file(struct part_file *file, const char *root,
				const struct output_options *options, struct parquet_schema schema)
{
	TRY(output_file_create_in(root, options, &file->output));
	return parquet_begin(&file->writer, schema, &file->output.out.sink);
}

struct error *part_begin(struct dataset_part *part, const char *root,
			 const struct output_options *options, const struct dataset_labels *labels)
{
	part->root = root;
	TRY(begin_file(&part->samples, root, options, samples_schema(labels)));
	return begin_file(&part->stacks, root, options, stacks_schema());
}

struct error *part_add_stack(struct dataset_part *part, struct content_id id,
			     const struct dataset_frame *const *frames, size_t depth)
{
	content_id_append(&part->stack_list, id);
	for (size_t i = 0; i < depth; i++)
		TRY(stacks_add_row(&part->stacks.writer, &id, i, frames[i]));
	return NULL;
}

static struct error *finish_file(struct part_file *file, struct pool *pool)
{
	struct parquet_pair version = { slice_of("perfsym.schema"), slice_of(DATASET_VERSION) };

	return parquet_finish(&file->writer, pool, (struct parquet_pairs){ &version, 1 });
}

struct error *part_finish(struct dataset_part *part, struct pool *pool, struct content_id recording,
			  const char *host)
{
	AUTO(text_free) struct text stem = { 0 };

	TRY(layout_put_partition(&stem, part->day, host));
	text_printf(&stem, "/%s", content_id_hex(recording).text);
	TRY(text_error(&stem));
	part->samples.path = TRY_ALLOC(arena_printf(&part->arena, "%s/samples/%s.parquet",
						    part->root, text_string(&stem)));
	part->stacks.path =
		TRY_ALLOC(arena_printf(&part->arena, "%s/stacks/%s-%s.parquet", part->root,
				       text_string(&stem), content_id_hex(part->stack_list).text));
	TRY(finish_file(&part->samples, pool));
	return finish_file(&part->stacks, pool);
}

static struct error *compare_contents(const struct file *ours, const struct file *theirs,
				      uint64_t size, bool *are_equal)
{
	uint8_t a[16 * KIB], b[sizeof(a)];

	*are_equal = (uint64_t)theirs->status.st_size == size;
	for (uint64_t done = 0; *are_equal && done < size; done += sizeof(a)) {
		size_t step = MIN(size - done, sizeof(a));

		TRY(file_read_at(ours, done, a, step));
		TRY(file_read_at(theirs, done, b, step));
		*are_equal = memcmp(a, b, step) == 0;
	}
	return NULL;
}

struct error *part_compare(struct dataset_part *part, enum part_standing *standing)
{
	const struct part_file *samples = &part->samples;
	struct file ours = { samples->output.path, samples->output.out.fd,
			     .status.st_size = (off_t)samples->writer.offset };
	AUTO(file_close) struct file theirs = { 0 };
	AUTO(error_freep) struct error *error = file_open(NULL, samples->path, &theirs);
	bool are_equal;

	*standing = PART_IS_NEW;
	if (error)
		return error_is_missing_file(error) ? NULL : TAKE(error);
	TRY(compare_contents(&ours, &theirs, samples->writer.offset, &are_equal));
	*standing = are_equal ? PART_IS_THERE : PART_CONFLICTS;
	return NULL;
}

struct error *part_publish(struct dataset_part *part, enum part_standing *standing)
{
	bool is_added;

	TRY(output_file_add(&part->stacks.output, part->stacks.path, &is_added));
	TRY(output_file_add(&part->samples.output, part->samples.path, &is_added));
	*standing = PART_IS_NEW;
	return is_added ? NULL : part_compare(part, standing);
}

static void close_file(struct part_file *file)
{
	parquet_writer_free(&file->writer);
	output_file_close(&file->output);
}

void part_close(struct dataset_part *part)
{
	close_file(&part->samples);
	close_file(&part->stacks);
	arena_free(&part->arena);
}
