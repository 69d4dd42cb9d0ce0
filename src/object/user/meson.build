sources += files(
  'file_object.c',
  'find_cached.c',
  'find_debug_file.c',
  'find_program.c',
  'find_vdso.c',
  'fit.c',
  'holders.c',
  'process.c',
  'remedy.c',
  'replaced.c',
  'sources.c',
  'symbols.c',
)
