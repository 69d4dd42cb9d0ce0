/*
 * The code that the fuzzers share. Each fuzzer runs in a folder that fuzz/stages.py has filled, and
 * looks for files only under a root there. Errors are expected. An error, notice or output that is
 * not printable is a finding, and aborts the run.
 */
#pragma once

#include "profile/table/plan.h"
#include "recording/read/reader.h"
#include "session/session.h"

/* libFuzzer's interface. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

extern const struct reader_options fuzz_reader_options;

/* A sink that aborts on a control character, and stops the writer with an error after 1 MiB. */
struct text_checker {
	struct sink sink;
	size_t size;
};

struct text_checker text_checker(void);

/* Frees `error`, which may be NULL. Aborts if it is unprintable, or if memory ran out. */
void accept_error(struct error *error);

void replace_file(const char *path, struct bytes contents);

struct session_options options_under(const char *root);

/*
 * print_script() runs a session to its end as `script` would, with every field.
 * explain_and_annotate() does so as `why` and `annotate` would, and print_report() as `report`.
 */
MUST_CHECK struct error *print_script(struct record_source *source, struct session_options options);
MUST_CHECK struct error *explain_and_annotate(struct record_source *source,
					      struct session_options options);
MUST_CHECK struct error *print_report(struct record_source *source, struct session_options options,
				      const struct table_plan_request *request);
