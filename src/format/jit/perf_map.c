#include "format/jit/perf_map.h"

#include <stdio.h>

#include "base/limits.h"

struct perf_map_path perf_map_path(int32_t pid)
{
	struct perf_map_path path;

	snprintf(path.text, sizeof(path.text), "/tmp/perf-%d.map", pid);
	return path;
}

bool perf_map_scan_entry(struct slice *line, struct jit_code *code)
{
	return scan_hex(line, &code->start.value) && scan_hex(line, &code->size) && line->size;
}

struct error *perf_map_parse(char *text, size_t size, struct time_window written,
			     struct code_history *history, size_t *malformed)
{
	struct line_scanner scanner = line_scanner_over(text, size);

	for (struct slice line; scan_line(&scanner, &line);) {
		struct jit_code code = { written };

		if (!perf_map_scan_entry(&line, &code)) {
			++*malformed;
			continue;
		}

		char *symbol = text + (line.data - text);

		symbol[MIN(line.size, LIMIT_NAME_LENGTH)] = '\0';
		code.name = symbol;
		TRY(code_history_add(history, code));
	}
	return NULL;
}
