sources += files(
  'identify.c',
  'kernel_maps.c',
  'machine.c',
  'maps.c',
  'scene.c',
  'threads.c',
  'wall_clock.c',
)
