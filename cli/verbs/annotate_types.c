#include "cli/verbs/annotate_types.h"

#include "cli/console.h"
#include "output/data_layout.h"

/* "item" also means "struct item" and "class store::item". */
static bool is_called(const struct data_type *type, const char *name)
{
	size_t length = strlen(type->name), start = length - MIN(strlen(name), length);

	return streq(type->name + start, name) &&
	       (!start || !*name ||
		(type_has_members(type) && strchr(" :", type->name[start - 1])));
}

static struct error *no_such_type(const char *name)
{
	return error_new(ERROR_NOT_FOUND,
			 "no sample is of an access to a type '%s'; `perfsym report -s type` lists "
			 "those that were, and a struct is called by its tag",
			 name);
}

struct error *list_sampled_types(const struct type_listing_request *request,
				 const struct function_samples *samples,
				 const struct function_list *functions, struct text *out)
{
	AUTO(vec_free) VEC(const struct sampled_function *) sampled = { 0 };
	AUTO(data_profile_free) struct data_profile data = { 0 };
	const struct annotation_style *style = request->style;
	bool is_found = !*request->name;

	vec_for_each(function, &functions->functions)
		if (function_samples_of(samples, *function))
			TRY(vec_push(&sampled, function_samples_of(samples, *function)));
	TRY(data_profile_collect(style->profile, sampled.items, sampled.count, &data));
	vec_for_each(type, &data.types)
		is_found |= is_called((*type)->type, request->name);
	if (!is_found)
		return no_such_type(request->name);

	if (request->json) {
		data_profile_put_json(request->json, &data, style);
		json_begin_array(request->json, "types");
	} else {
		data_profile_put_summary(out, &data, style);
	}
	vec_for_each(type, &data.types) {
		if (!is_called((*type)->type, request->name) ||
		    (*type)->percent < request->percent_limit)
			continue;
		if (request->json)
			data_layout_put_json(request->json, *type, style);
		else
			data_layout_put_text(out, *type, style);
		TRY(text_flush_if_full(out, console_paged_output()));
	}
	return NULL;
}
