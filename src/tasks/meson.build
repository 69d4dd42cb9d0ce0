sources += files(
  'cache_kernel.c',
  'cache_store.c',
  'inject.c',
  'kcore_copy.c',
  'kernel_build.c',
  'kernel_lists.c',
  'last_scene.c',
  'resolve.c',
  'sampled_objects.c',
  'target.c',
)
subdir('archive')
subdir('check')
subdir('live')
subdir('record')
