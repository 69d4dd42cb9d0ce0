/*
 * Prints a tracepoint's payload as the kernel would, by the "print fmt" of its format.
 *
 * A printer changes as it prints, so each thread needs its own. This is the only code that calls
 * libtraceevent, which the command links and the library does not.
 */
#pragma once

#include "base/text.h"
#include "recording/sample.h"
#include "recording/tracepoint.h"

struct tracepoint_symbol {
	const char *name;   /* NULL if the address has none */
	const char *module; /* NULL outside modules */
	uint64_t offset;    /* of the address, from the symbol's start */
};

/* Names the kernel addresses that a format prints with %pS and the like. Embed one. */
struct tracepoint_symbolizer {
	/* `symbol` comes zeroed. Its strings must last until tracepoint_print() returns. */
	struct error *(*find)(struct tracepoint_symbolizer *symbolizer, struct runtime_addr address,
			      struct tracepoint_symbol *symbol);
};

struct tracepoint_printer;

/* `formats` must outlive the printer. Safe from any thread. */
MUST_CHECK struct error *tracepoint_printer_create(const struct tracepoint_formats *formats,
						   struct tracepoint_printer **printer);
void tracepoint_printer_destroy(struct tracepoint_printer *printer);
DEFINE_AUTO(tracepoint_printer_destroy, struct tracepoint_printer)

/* Appends one printable line with no newline, which says so if the payload fits no format. */
MUST_CHECK struct error *tracepoint_print(struct tracepoint_printer *printer,
					  const struct event *event, const struct sample *sample,
					  struct tracepoint_symbolizer *symbolizer,
					  struct text *text);

/* Takes a field's name, which needs no escaping, and its value, which may hold any bytes. */
struct tracepoint_field_sink {
	void (*take)(struct tracepoint_field_sink *sink, const char *name, const char *value);
};

/*
 * Prints each of the tracepoint's own fields as its "print fmt" would, but names no address. A
 * field that is not within the payload is left out.
 */
MUST_CHECK struct error *tracepoint_print_fields(struct tracepoint_printer *printer,
						 const struct event *event,
						 const struct sample *sample,
						 struct tracepoint_field_sink *sink);
