sources += files(
  'build_id_cache.c',
  'catalog.c',
  'debuginfod.c',
  'demangle.c',
  'identity.c',
  'names.c',
  'object.c',
  'symbol_table.c',
  'text_pokes.c',
  'verdict.c',
)
subdir('dwarf')
subdir('elf')
subdir('jit')
subdir('kernel')
subdir('memo')
subdir('user')
