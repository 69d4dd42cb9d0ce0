/* Parses the frames that the kernel prints, for both `resolve` and `decode`. */
#pragma once

#include "lookup/query.h"

/* Finds the first NAME+0xOFFSET/0xSIZE [MODULE] in the text, as the kernel's %pS prints it. */
bool kernel_frame_find(struct slice text, struct query *query);

/* Takes " [ext4]" or " [ext4 BUILD-ID]" if `rest` begins so. It becomes a part of the text. */
void kernel_frame_take_module(struct query *query, struct slice rest);

/* Notes the first frame of a line, and sets whether it is a program counter. */
void call_trace_add(struct call_trace *trace, struct slice line, struct query *query);

/* Returns the word that labels a program counter in the text, such as "RIP", or nothing. */
struct slice program_counter_label(struct slice text);
