#include "dataset/labels.h"

#include "base/limits.h"
#include "dataset/layout.h"

#define KEY_STARTERS ASCII_LETTERS "_"

static struct error *check_key(struct slice key)
{
	if (!key.size)
		return error_new(ERROR_USAGE, "the key is empty");
	if (!is_one_of(key.data[0], KEY_STARTERS))
		return error_new(ERROR_USAGE, "a key must begin with a letter or _");
	slice_take_while(&key, KEY_STARTERS DECIMALS ".-/");
	if (key.size)
		return error_new(ERROR_USAGE, "a key may hold only letters, digits and _ . - /");
	return NULL;
}

/* An empty value is most often a shell's variable that was not set. */
static struct error *check_value(const char *value)
{
	if (!*value)
		return error_new(ERROR_USAGE, "the value is empty");
	if (!string_is_safe(value))
		return error_new(ERROR_USAGE, "the value has a control character or is not UTF-8");
	return NULL;
}

static struct error *insert(struct dataset_labels *labels, const char *text)
{
	const char *sign = strchr(text, '=');

	if (!sign)
		return error_new(ERROR_USAGE, "expected KEY=VALUE");

	struct parquet_pair label = { slice_between(text, sign), slice_of(sign + 1) };

	TRY(check_key(label.key));
	TRY(check_value(label.value.data));
	vec_for_each(other, &labels->list)
		if (slices_equal(other->key, label.key))
			return error_new(ERROR_USAGE, "the key was given already");
	return vec_push(&labels->list, label);
}

/* A key is followed by its '=', so no two of the strings that begin with one are equal. */
static int compare_keys(const void *a, const void *b)
{
	const struct parquet_pair *first = a, *second = b;

	return strcmp(first->key.data, second->key.data);
}

struct error *dataset_labels_add(struct dataset_labels *labels, const char *text)
{
	if (labels->list.count == LIMIT_LABELS)
		return error_new(ERROR_USAGE, "--label may be given at most %d times",
				 LIMIT_LABELS);
	if (strlen(text) > LIMIT_LABEL_LENGTH)
		return error_new(ERROR_USAGE, "--label '%.20s...': it is longer than %d bytes",
				 text, LIMIT_LABEL_LENGTH);

	struct error *error = insert(labels, text);

	if (error)
		return error_wrap(error, "--label '%s'", text);
	vec_sort(&labels->list, compare_keys);
	return NULL;
}

void dataset_labels_free(struct dataset_labels *labels)
{
	vec_free(&labels->list);
}
