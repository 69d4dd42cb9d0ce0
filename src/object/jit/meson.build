sources += files(
  'code_history.c',
  'jit_log.c',
  'jit_object.c',
  'jitdump.c',
  'perf_map.c',
)
