sources += files(
  'identify.c',
  'identify_kernel.c',
  'kernel_maps.c',
  'kernel_space.c',
  'listed_ids.c',
  'machine.c',
  'maps.c',
  'scene.c',
  'take_over.c',
  'threads.c',
  'wall_clock.c',
)
