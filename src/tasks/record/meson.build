sources += files(
  'destination.c',
  'jit_follower.c',
  'jit_tail.c',
  'jit_watch.c',
  'keep.c',
  'keep_dwarf.c',
  'keep_program.c',
  'mapped_files.c',
  'recorder.c',
  'stream_sink.c',
)
