#include "object/jit/perf_map.h"

#include "base/limits.h"
#include "base/scan.h"

struct error *perf_map_parse(char *text, size_t size, struct code_history *history)
{
	struct line_scanner scanner = line_scanner_over(text, size);

	for (struct slice line; scan_line(&scanner, &line);) {
		struct jit_code code = { 0 };

		if (!scan_hex(&line, &code.start.value) || !scan_hex(&line, &code.size) ||
		    !line.size)
			continue;

		char *name = text + (line.data - text);

		name[MIN(line.size, LIMIT_NAME_LENGTH)] = '\0';
		code.name = name;
		TRY(code_history_add(history, code));
	}
	return code_history_finish(history);
}
