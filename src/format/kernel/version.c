#include "format/kernel/version.h"

#include <stdio.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define VERSION_CHARACTERS DECIMALS LETTERS ".-+~_:=@,"

static void copy_word(char *buffer, size_t size, struct slice word)
{
	memcpy(buffer, word.data, MIN(word.size, size - 1));
}

bool kernel_version_of_release(struct slice text, struct kernel_version *version)
{
	struct slice release = slice_take_while(&text, VERSION_CHARACTERS), numbers = release;

	*version = (struct kernel_version){ 0 };
	if (!slice_take_while(&numbers, DECIMALS).size || !slice_skip(&numbers, ".") ||
	    !slice_take_while(&numbers, DECIMALS).size)
		return false;
	copy_word(version->release, sizeof(version->release), release);
	return true;
}

static bool take_build(struct slice rest, struct kernel_version *version)
{
	if (!slice_skip_past(&rest, "#"))
		return false;
	copy_word(version->number, sizeof(version->number), slice_take_while(&rest, DECIMALS));
	if (slice_skip_past(&rest, "Debian")) {
		slice_take_while(&rest, " ");
		copy_word(version->package, sizeof(version->package),
			  slice_take_while(&rest, VERSION_CHARACTERS));
	}
	return version->number[0];
}

bool kernel_version_of_banner(struct bytes banner, struct kernel_version *version)
{
	const char *text = (const char *)banner.data;
	struct slice rest = { text, banner.size ? strnlen(text, banner.size) : 0 };

	if (!slice_skip_past(&rest, "Linux version ") || !kernel_version_of_release(rest, version))
		return false;
	take_build(rest, version);
	return true;
}

bool kernel_version_of_heading(struct slice line, struct kernel_version *version)
{
	for (struct slice rest = line, before; (before = slice_take_until(&rest, "#")), rest.size;
	     slice_skip(&rest, "#")) {
		before = slice_trim(before, "", " ");

		struct slice word = slice_between(
			slice_end(slice_trim(before, "", VERSION_CHARACTERS)), slice_end(before));

		/* Where a line was wrapped, the taint flags may touch the release. */
		slice_take_until(&word, DECIMALS);
		if (kernel_version_of_release(word, version))
			return take_build(rest, version);
	}
	return false;
}

static bool words_differ(const char *a, const char *b)
{
	return a[0] && b[0] && !streq(a, b);
}

bool kernel_builds_differ(const struct kernel_version *a, const struct kernel_version *b)
{
	return words_differ(a->number, b->number) || words_differ(a->package, b->package);
}

struct kernel_build_name kernel_build_name(const struct kernel_version *version)
{
	struct kernel_build_name name;

	snprintf(name.text, sizeof(name.text), "#%s%s%s", version->number,
		 version->package[0] ? " Debian " : "", version->package);
	return name;
}
