/* How modules come and go in a kernel's address space. */
#pragma once

#include "machine/maps.h"

/*
 * Since Linux 6.4 a module's size includes data that is kept elsewhere, so its map may run over
 * its neighbours. It therefore ends where the next begins, unless its size is known to be exact.
 */
MUST_CHECK struct error *kernel_maps_load_module(struct maps **maps, struct map module,
						 bool size_is_exact);

/* Removes the module or generated code that begins at `start`. */
MUST_CHECK struct error *kernel_maps_unload(struct maps **maps, struct runtime_addr start);
