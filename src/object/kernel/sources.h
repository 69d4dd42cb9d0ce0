/* What a kernel and its modules share. */
#pragma once

struct kernel_sources;

void kernel_sources_destroy(struct kernel_sources *sources);
