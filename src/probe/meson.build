sources += files(
  'finder.c',
  'kernel_sites.c',
  'location.c',
  'marker_list.c',
  'markers.c',
  'name_pattern.c',
  'probed_file.c',
  'user_code.c',
  'user_sites.c',
  'variable.c',
)
