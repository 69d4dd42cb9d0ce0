#include "cli/flags/annotation.h"

struct error *annotation_flags_parse(enum flag_choice source, const char *syntax,
				     struct annotation_options *options)
{
	options->lines = options->source = source != CHOICE_NO;
	options->types = options->source ? TYPES_KNOWN : TYPES_NONE;
	options->intel_syntax = syntax && streq(syntax, "intel");
	if (syntax && !options->intel_syntax && !streq(syntax, "att"))
		return error_new(ERROR_USAGE, "-M is att or intel, not '%s'", syntax);
	return NULL;
}
