#include "output/export/export.h"

/* In the order of EXPORT_FORMAT_NAMES. */
static const struct export_format *const formats[] = {
	&folded_format,
	&pprof_format,
	&speedscope_format,
	&firefox_format,
};

struct error *export_format_find(const char *name, const struct export_format **format)
{
	AUTO(text_free) struct text known = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
		*format = formats[i];
		if (name && streq(name, formats[i]->name))
			return NULL;
		text_printf(&known, "%s%s", i ? ", " : "", formats[i]->name);
	}
	TRY(text_error(&known));
	return error_new(ERROR_USAGE, "--format must be %s or " DATASET_FORMAT_NAME,
			 text_string(&known));
}

struct error *export_plan_markers(struct sample_keys *keys, struct profile_options *options)
{
	options->sample_keys = keys;
	TRY(key_list_add(&keys->labels, sort_key_called("trace")));
	return key_list_add(&keys->labels, sort_key_called("waker"));
}
