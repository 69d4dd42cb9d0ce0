/*
 * A one-entry cache for a short piece of text that many of `script`'s lines repeat, such as a
 * thread's name and id. The text is short enough to copy with one fixed-size memcpy().
 */
#pragma once

#include "base/text.h"

struct text_snippet {
	uint64_t key[2];
	size_t size; /* 0 if the snippet is empty */
	char text[56];
};

/* Appends the cached text if it was kept under this key. Returns whether it did. */
static inline bool snippet_put(struct text *text, const struct text_snippet *snippet, uint64_t key,
			       uint64_t more_key)
{
	if (snippet->key[0] != key || snippet->key[1] != more_key || !snippet->size ||
	    !text_reserve(text, sizeof(snippet->text)))
		return false;
	memcpy(text->data + text->size, snippet->text, sizeof(snippet->text));
	text->size += snippet->size;
	return true;
}

/* Caches what was appended to `text` since `start`. Text that does not fit empties the snippet. */
static inline void snippet_keep(struct text_snippet *snippet, const struct text *text, size_t start,
				uint64_t key, uint64_t more_key)
{
	size_t size = text->size - start;

	*snippet = (struct text_snippet){ { key, more_key },
					  size <= sizeof(snippet->text) ? size : 0 };
	if (snippet->size)
		memcpy(snippet->text, text->data + start, size);
}
