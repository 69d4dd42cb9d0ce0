sources += files(
  'capture.c',
  'live.c',
  'map_identity.c',
  'module_watch.c',
  'renewal.c',
  'snapshot_bpf.c',
  'snapshot_kernel.c',
  'snapshot_threads.c',
)
