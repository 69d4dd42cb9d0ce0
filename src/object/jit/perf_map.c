#include "object/jit/perf_map.h"

#include "base/limits.h"
#include "base/scan.h"

struct error *perf_map_parse(const char *name, char *text, size_t size,
			     struct code_history *history)
{
	struct line_scanner scanner = line_scanner_over(text, size);
	size_t skipped = 0;

	for (struct slice line; scan_line(&scanner, &line);) {
		struct jit_code code = { 0 };

		if (!scan_hex(&line, &code.start.value) || !scan_hex(&line, &code.size) ||
		    !line.size) {
			skipped++;
			continue;
		}

		char *symbol = text + (line.data - text);

		symbol[MIN(line.size, LIMIT_NAME_LENGTH)] = '\0';
		code.name = symbol;
		TRY(code_history_add(history, code));
	}
	if (skipped && !history->codes.count)
		return error_new(ERROR_BAD_INPUT, "%s: no line has the form START SIZE NAME", name);
	return code_history_finish(history);
}
