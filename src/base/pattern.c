#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
	/* A match needs a few of these for each alternative that is open at one time. */
	WORKSPACE_INTS = 16 * 1024
};

struct pattern {
	pcre2_code *code;
	const char *flag;
	char source[];
};

static struct error *refuse(const char *flag, const char *source, int code)
{
	PCRE2_UCHAR reason[128];

	if (code == PCRE2_ERROR_NOMEMORY || code == PCRE2_ERROR_HEAP_FAILED)
		return error_no_memory();
	pcre2_get_error_message(code, reason, sizeof(reason));
	return error_new(ERROR_USAGE, "%s '%s': %s", flag, source,
			 code == PCRE2_ERROR_DFA_WSSIZE ? "too many alternatives match at once"
							: (const char *)reason);
}

/* To Perl, c++ is any run of c. Go refuses it, and whoever types it means the language. */
static bool repeats_plus(const char *source)
{
	for (; *source; source += source[0] == '\\' && source[1] ? 2 : 1)
		if (starts_with(source, "++"))
			return true;
	return false;
}

struct error *pattern_compile(const char *flag, const char *source, struct pattern **result)
{
	if (repeats_plus(source))
		return error_new(ERROR_USAGE, "%s '%s': for the characters ++, write \\+\\+", flag,
				 source);

	struct pattern *pattern = TRY_ALLOC(malloc(sizeof(*pattern) + strlen(source) + 1));
	uint32_t last_reference = 0;
	PCRE2_SIZE offset;
	int failure;

	pattern->flag = flag;
	memcpy(pattern->source, source, strlen(source) + 1);
	pattern->code = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
				      PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C, &failure, &offset, NULL);
	pcre2_pattern_info(pattern->code, PCRE2_INFO_BACKREFMAX, &last_reference);
	if (pattern->code && !last_reference) {
		*result = pattern;
		return NULL;
	}
	pattern_destroy(pattern);
	return last_reference ? error_new(ERROR_USAGE, "%s '%s': back-references are not supported",
					  flag, source)
			      : refuse(flag, source, failure);
}

void pattern_destroy(struct pattern *pattern)
{
	if (pattern)
		pcre2_code_free(pattern->code);
	free(pattern);
}

struct error *pattern_test(const struct pattern *pattern, const char *text, bool *matches)
{
	pcre2_match_data *match = TRY_ALLOC(pcre2_match_data_create(1, NULL));
	int workspace[WORKSPACE_INTS];
	int outcome = pcre2_dfa_match(pattern->code, (PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, 0,
				      PCRE2_DFA_SHORTEST, match, NULL, workspace, WORKSPACE_INTS);

	pcre2_match_data_free(match);
	*matches = outcome >= 0;
	return *matches || outcome == PCRE2_ERROR_NOMATCH
		       ? NULL
		       : refuse(pattern->flag, pattern->source, outcome);
}
