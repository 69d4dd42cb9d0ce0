sources += files(
  'destination.c',
  'keep.c',
  'mapped_files.c',
  'recorder.c',
)
