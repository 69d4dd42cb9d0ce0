sources += files(
  'identify.c',
  'identify_kernel.c',
  'jit_maps.c',
  'kernel_maps.c',
  'kernel_space.c',
  'listed_ids.c',
  'machine.c',
  'maps.c',
  'read_ahead.c',
  'take_over.c',
  'thread_context.c',
  'threads.c',
)
