/*
 * Usage: write-manual man|bash|zsh TEMPLATE OUTPUT
 *
 * Copies the template, with an entry for each verb in place of the line that holds @VERBS@. For
 * `man` the output is a folder, which also gets each verb's own page.
 */
#include "manual/manual.h"

#include <errno.h>
#include <stdio.h>

#include "base/output_file.h"
#include "base/scan.h"

#define MARK "@VERBS@"

static struct error *put_verb(struct text *text, verb_writer *write, const struct verb *verb)
{
	AUTO(verb_flags_free) struct verb_flags flags = { 0 };

	TRY(verb_flags_gather(verb, &flags));
	write(text, verb, &flags);
	return NULL;
}

static struct error *save(struct text *text, const char *path)
{
	AUTO(output_file_close) struct output_file file = { 0 };

	TRY(output_file_create(path, &(struct output_options){ .access = { 0044 } }, &file));
	TRY(text_flush(text, &file.out.sink));
	return output_file_commit(&file);
}

/* Copies the template, with the verbs in place of the marked line. `write_heading` may be NULL. */
static struct error *fill_template(const char *template, verb_group_writer *write_heading,
				   verb_writer *write, const char *output)
{
	AUTO(contents_free) struct contents contents = { 0 };
	AUTO(text_free) struct text text = { 0 };

	TRY(path_read_all(NULL, template, MIB, &contents));

	const char *start = (const char *)contents.data, *end = start + contents.size;
	const char *mark = memmem(start, contents.size, MARK "\n", strlen(MARK "\n"));

	if (!mark)
		return error_new(ERROR_BAD_INPUT, "%s: no line ends with " MARK, template);

	const char *before = memrchr(start, '\n', (size_t)(mark - start));
	const char *after = mark + strlen(MARK "\n");

	text_put(&text, start, before ? (size_t)(before + 1 - start) : 0);
	for (const struct verb_group *group = verb_groups; group->title; group++) {
		if (write_heading)
			write_heading(&text, group);
		for (const struct verb *const *verb = group->verbs; *verb; verb++)
			TRY(put_verb(&text, write, *verb));
	}
	text_put(&text, after, (size_t)(end - after));
	return save(&text, output);
}

static struct error *write_page(const char *folder, const struct verb *verb)
{
	AUTO(text_free) struct text path = { 0 };
	AUTO(text_free) struct text page = { 0 };

	text_printf(&path, "%s/", folder);
	put_page_name(&path, verb);
	text_puts(&path, ".1");
	TRY(text_error(&path));
	TRY(put_verb(&page, roff_put_page, verb));
	return save(&page, text_string(&path));
}

static struct error *write_pages(const char *template, const char *folder)
{
	AUTO(text_free) struct text path = { 0 };

	if (mkdir(folder, 0755) != 0 && errno != EEXIST)
		return error_system(errno, "%s", folder);
	for_each_verb(verb)
		TRY(write_page(folder, *verb));
	text_printf(&path, "%s/perfsym.1", folder);
	TRY(text_error(&path));
	return fill_template(template, roff_put_list_heading, roff_put_list_entry,
			     text_string(&path));
}

static struct error *run(int count, char **words)
{
	if (count == 4 && streq(words[1], "man"))
		return write_pages(words[2], words[3]);
	if (count == 4 && streq(words[1], "bash"))
		return fill_template(words[2], NULL, bash_put_case, words[3]);
	if (count == 4 && streq(words[1], "zsh"))
		return fill_template(words[2], NULL, zsh_put_case, words[3]);
	return error_new(ERROR_USAGE, "expected man|bash|zsh TEMPLATE OUTPUT");
}

int main(int count, char **words)
{
	AUTO(error_freep) struct error *error = run(count, words);

	if (error)
		fprintf(stderr, "write-manual: %s\n", error->message);
	return error ? EXIT_ERROR : 0;
}
