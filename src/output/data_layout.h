/* Prints the layouts of sampled types, with the samples of each field, as text or JSON. */
#pragma once

#include "output/annotation.h"
#include "profile/code/data_profile.h"

/* Appends what became of all samples, and for which events they were moved back. */
void data_profile_put_summary(struct text *text, const struct data_profile *data,
			      const struct annotation_style *style);
void data_layout_put_text(struct text *text, const struct sampled_type *type,
			  const struct annotation_style *style);

/* These append members to an open object, and an element to an open array. */
void data_profile_put_json(struct json *json, const struct data_profile *data,
			   const struct annotation_style *style);
void data_layout_put_json(struct json *json, const struct sampled_type *type,
			  const struct annotation_style *style);

/* Appends a comment that says how the samples of an event that skids are charged. */
void put_skid_note(struct text *text, const struct event *event);
