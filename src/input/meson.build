sources += files(
  'input.c',
  'input_set.c',
  'notices.c',
  'paths.c',
)
