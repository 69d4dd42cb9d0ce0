sources += files(
  'code_history.c',
  'jit_log.c',
  'jit_object.c',
  'jit_place.c',
  'jit_store.c',
  'jitdump.c',
  'log_origin.c',
  'log_search.c',
  'perf_map.c',
  'process_status.c',
)
