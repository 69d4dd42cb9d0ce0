sources += files(
  'identify.c',
  'kernel_maps.c',
  'listed_ids.c',
  'machine.c',
  'maps.c',
  'scene.c',
  'take_over.c',
  'threads.c',
  'wall_clock.c',
)
