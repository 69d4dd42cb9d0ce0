/*
 * Keeps every answer that objects give, across any number of sessions, and writes them out as a
 * memo. It takes no lock, so those sessions have one job; that also makes the result repeatable.
 */
#pragma once

#include "base/text.h"
#include "object/memo/facts.h"
#include "object/object.h"

struct catalog;
struct journal;

MUST_CHECK struct error *journal_create(struct journal **journal);
void journal_destroy(struct journal *journal);
DEFINE_AUTO(journal_destroy, struct journal)

/* One for each query of object.h, which calls them. */
MUST_CHECK struct error *journal_version(struct journal *journal, struct object *object,
					 struct file_offset offset, uint64_t time,
					 uint64_t version);
MUST_CHECK struct error *journal_covers(struct journal *journal, struct object *object,
					struct file_offset offset, bool covers);
MUST_CHECK struct error *journal_segment(struct journal *journal, struct object *object,
					 enum fact_kind kind, uint64_t position,
					 const struct segment *segment);
MUST_CHECK struct error *journal_symbol(struct journal *journal, struct object *object,
					enum fact_kind kind, struct place place,
					const struct symbol *symbol);
MUST_CHECK struct error *journal_lines(struct journal *journal, struct object *object,
				       struct place place, const struct source_lines *lines);
MUST_CHECK struct error *journal_folded(struct journal *journal, struct object *object,
					struct place place, const struct source_lines *others);
MUST_CHECK struct error *journal_unwind_rule(struct journal *journal, struct object *object,
					     struct place place, const struct unwind_rule *rule);
MUST_CHECK struct error *journal_code(struct journal *journal, struct object *object,
				      const struct code_request *request,
				      const struct code_read *read);
MUST_CHECK struct error *journal_source_line(struct journal *journal, struct object *object,
					     const char *path, uint32_t number, const char *text);
MUST_CHECK struct error *journal_source_withheld(struct journal *journal, struct object *object,
						 const char *path, const char *reason);

/* Keeps the verdicts so far, and the maps of guests, which the recording may lack. */
MUST_CHECK struct error *journal_catalog(struct journal *journal, const struct catalog *catalog);

/* Keeps every name of the symbols found so far, so that they can be asked for by name. */
MUST_CHECK struct error *journal_names(struct journal *journal, const struct catalog *catalog);

MUST_CHECK struct error *journal_write(struct journal *journal, struct text *memo);
