/*
 * What the fuzzers share. Each runs in a folder that fuzz/stages.py has filled, and looks for files
 * only under a root there. Errors are expected; an error, notice or output that is not printable
 * is a finding.
 */
#pragma once

#include "recording/read/reader.h"
#include "session/session.h"

/* libFuzzer's interface. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);

extern const struct reader_options fuzz_reader_options;

/* Takes text, and stops whoever writes a lot of it. */
struct text_checker {
	struct sink sink;
	size_t size;
};

struct text_checker text_checker(void);

/* Frees the error, if there is one. */
void accept_error(struct error *error);

void replace_file(const char *path, struct bytes contents);

struct session_options options_under(const char *root);

/* Each of these runs a session to its end, as some verbs would. */
MUST_CHECK struct error *print_script(struct record_source *source, struct session_options options);
MUST_CHECK struct error *explain_and_annotate(struct record_source *source,
					      struct session_options options);
