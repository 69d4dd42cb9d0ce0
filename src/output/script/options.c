#include "output/script/options.h"

static void add_needs(struct resolve_options *needs, const struct script_options *options,
		      const struct event *event)
{
	const uint64_t about_addresses =
		SCRIPT_FIELD_DSOFF | SCRIPT_BRANCH_FIELDS | SCRIPT_CODE_FIELDS;
	uint64_t fields = script_fields_of_event(&options->fields, event);

	needs->stacks |= (fields & SCRIPT_FIELD_IP) && script_shows_stack(&options->fields, event);
	needs->lines |= (fields & (SCRIPT_FIELD_SRCLINE | SCRIPT_FIELD_SRCCODE)) != 0;
	needs->branches |= (fields & SCRIPT_BRANCH_FIELDS) != 0;
	needs->data_address |= script_names_addr(event, fields);
	needs->merges_addresses &= !(fields & about_addresses);
}

struct resolve_options script_needs(const struct script_options *options,
				    const struct recording_info *info, bool has_spans)
{
	struct resolve_options needs = { .merges_addresses = true, .merges_unknown = true };
	struct event of_spans = { recording_derived_attr(info), "", .leader = &of_spans };

	vec_for_each(event, &info->events)
		add_needs(&needs, options, *event);
	if (has_spans)
		add_needs(&needs, options, &of_spans);
	needs.inlines = needs.stacks;
	return needs;
}

enum consumer_order script_order(const struct script_options *options)
{
	bool has_state = options->time_origin != SINCE_BOOT;

	for (enum script_event_class class = 0; class < SCRIPT_CLASS_COUNT; class ++)
		has_state |= (options->fields.by_class[class].added & SCRIPT_FIELD_SRCCODE) != 0;
	return has_state ? IN_SERIES : IN_BATCHES;
}
