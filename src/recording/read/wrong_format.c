#include "recording/read/wrong_format.h"

#include <fnmatch.h>

static const struct {
	size_t offset;
	const char *magic, *description;
} binary_kinds[] = {
	{ 0, "\177ELF", "this is an ELF file" },
	{ 0, "\x1f\x8b", "this is compressed with gzip; unpack it first" },
	{ 0, "\x28\xb5\x2f\xfd",
	  "this is compressed with zstd; unpack it first, or if it is an archive name it with -i" },
	{ 0, "\3757zXZ", "this is compressed with xz; unpack it first" },
	{ 0, "BZh", "this is compressed with bzip2; unpack it first" },
	{ 0, "PK\3\4", "this is a zip archive; unpack it first" },
	{ 257, "ustar", "this is a tar archive; unpack it first" },
	{ 0, "DTiJ", "this is a jitdump file" },
	{ 0, "\x17\x08\x44tracing", "this is trace-cmd's trace.dat" },
	{ 0, "SIMPLEPERF", "this is the output of simpleperf report-sample" },
};

static const struct {
	const char *pattern, *description;
} text_kinds[] = {
	{ "*# Overhead*", "this is perf report text" },
	{ "*# Samples: *", "this is perf report text" },
	{ "*[0-9].[0-9][0-9][0-9][0-9][0-9][0-9]: *", "this is perf script text" },
	{ "*[0-9].[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]: *", "this is perf script text" },
	{ "# ========\n*", "this is perf script text" },
	{ "version https://git-lfs*",
	  "this is a Git LFS pointer; fetch the file that it stands for" },
	{ "*", "this is text" },
};

static bool is_text(struct bytes head)
{
	for (size_t i = 0; i < head.size; i++)
		if (head.data[i] < ' ' && (!head.data[i] || !strchr("\t\n\r\033", head.data[i])))
			return false;
	return true;
}

static const char *describe_text(struct bytes head)
{
	char text[FORMAT_HEAD_SIZE + 1] = "";
	size_t kind = 0;

	for (size_t i = 0; i < MIN(head.size, FORMAT_HEAD_SIZE); i++)
		text[i] = (char)(head.data[i] < 0x80 ? head.data[i] : '?');
	while (kind + 1 < ARRAY_SIZE(text_kinds) && fnmatch(text_kinds[kind].pattern, text, 0) != 0)
		kind++;
	return text_kinds[kind].description;
}

static const char *describe(struct bytes head)
{
	if (!head.size)
		return "it is empty";
	for (size_t i = 0; i < ARRAY_SIZE(binary_kinds); i++) {
		size_t offset = binary_kinds[i].offset, size = strlen(binary_kinds[i].magic);

		if (head.size >= offset + size &&
		    memcmp(head.data + offset, binary_kinds[i].magic, size) == 0)
			return binary_kinds[i].description;
	}
	return is_text(head) ? describe_text(head) : "it does not begin with PERFILE2";
}

struct error *error_wrong_format(const char *name, struct bytes head)
{
	return error_new(ERROR_BAD_INPUT, "%s: not a perf recording: %s", name, describe(head));
}
