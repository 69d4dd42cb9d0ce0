#include "output/event_listing.h"

#include "base/json.h"

enum {
	KIND_COLUMN = 53,
	INDENT = 8
};

static const char *const kind_names[] = {
	[KNOWN_HARDWARE] = "Hardware event",
	[KNOWN_SOFTWARE] = "Software event",
	[KNOWN_TOOL] = "Tool event",
	[KNOWN_CACHE] = "Hardware cache event",
	[KNOWN_IN_SYSFS] = "Kernel PMU event",
	[KNOWN_TO_VENDOR] = "Kernel PMU event",
	[KNOWN_RAW] = "Raw event descriptor",
	[KNOWN_BREAKPOINT] = "Hardware breakpoint",
	[KNOWN_PROBE] = "Probe",
	[KNOWN_TRACEPOINT] = "Tracepoint event",
	[KNOWN_SDT] = "SDT event",
};

/* Appends words to the line that began at `*line`, and to further lines as they fill. */
static void put_wrapped(struct text *text, size_t *line, const char *words, unsigned width)
{
	for (struct slice rest = slice_trim(slice_of(words), " \t\n", ""); rest.size;
	     slice_take_while(&rest, " \t\n")) {
		struct slice word = slice_take_until(&rest, " \t\n");
		size_t column = text->size - *line;

		if (column > INDENT && column + word.size + 2 > width) {
			text_put_char(text, '\n');
			*line = text->size;
			text_repeat(text, ' ', INDENT);
		} else if (column > INDENT) {
			text_put_char(text, ' ');
		}
		text_put_safe_bytes(text, word.data, word.size);
	}
}

static void put_description(struct text *text, const struct known_event *event,
			    const char *description, unsigned width)
{
	size_t line = text->size;

	text_put_padded(text, "[", INDENT);
	put_wrapped(text, &line, description, width);
	if (event->kind == KNOWN_TO_VENDOR && !streq(event->pmu, "cpu")) {
		text_puts(text, ends_with(description, ".") ? "" : ".");
		put_wrapped(text, &line, "Unit:", width);
		put_wrapped(text, &line, event->pmu, width);
	}
	text_puts(text, "]\n");
}

static void put_event(struct text *text, const struct known_event *event,
		      const struct event_listing_options *options)
{
	const char *description = options->descriptions ? event->description : NULL;
	size_t line = text->size;

	text_puts(text, "  ");
	text_put_safe(text, event->name);
	if (event->alias) {
		text_puts(text, " OR ");
		text_put_safe(text, event->alias);
	}
	if (!event->topic) {
		text_pad_to(text, line + KIND_COLUMN - 1);
		text_printf(text, " [%s]", kind_names[event->kind]);
	}
	text_put_char(text, '\n');

	if (options->long_descriptions)
		description = event->long_description ?: event->description;
	if (description)
		put_description(text, event, description, options->width);
	if (options->encodings && event->encoding) {
		text_repeat(text, ' ', INDENT);
		text_put_safe(text, event->encoding);
		text_put_char(text, '\n');
	}
}

void event_listing_put(struct text *text, const struct known_events *known,
		       const struct event_listing_options *options)
{
	const char *topic = NULL;

	vec_for_each(event, &known->list) {
		if (!strings_agree(topic, event->topic))
			text_put_char(text, '\n');
		if (!strings_agree(topic, event->topic) && event->topic) {
			text_put_safe(text, event->topic);
			text_puts(text, ":\n");
		}
		topic = event->topic;
		put_event(text, event, options);
	}
}

void event_listing_put_names(struct text *text, const struct known_events *known)
{
	vec_for_each(event, &known->list) {
		const char *names[] = { event->name, event->alias };

		for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
			if (names[i] && KNOWN_BIT(event->kind) & KNOWN_NAMES) {
				text_put_safe(text, names[i]);
				text_put_char(text, ' ');
			}
		}
	}
	text_put_char(text, '\n');
}

void event_listing_put_json(struct text *text, const struct known_events *known)
{
	text_put_char(text, '[');
	vec_for_each(event, &known->list) {
		const char *members[][2] = {
			{ "Unit", event->pmu },
			{ "Topic", event->topic },
			{ "EventName", event->name },
			{ "EventAlias", event->alias },
			{ "ScaleUnit", event->scale_unit },
			{ "EventType", kind_names[event->kind] },
			{ "BriefDescription", event->description },
			{ "PublicDescription", event->long_description },
			{ "Encoding", event->encoding },
		};
		const char *before = event == known->list.items ? "\n{" : ",\n{";

		for (size_t i = 0; i < ARRAY_SIZE(members); i++) {
			if (!members[i][1])
				continue;
			text_printf(text, "%s\n\t\"%s\": ", before, members[i][0]);
			json_put_string(text, members[i][1]);
			before = ",";
		}
		text_puts(text, "\n}");
	}
	text_puts(text, "\n]\n");
}
