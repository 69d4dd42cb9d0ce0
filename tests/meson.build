cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

unit_tests = []
foreach name : [
  'activity',
  'api',
  'base',
  'change',
  'code_history',
  'demangle',
  'disasm',
  'elf_file',
  'event_list',
  'kallsyms',
  'live',
  'map_census',
  'maps',
  'parallel',
  'range_map',
  'recording',
  'shared_files',
  'store',
  'symbol_table',
  'tally',
  'tracepoint',
  'tracker',
  'unwind_expression',
]
  unit_tests += executable(
    name + '_test',
    'unit' / name + '_test.c',
    dependencies: [core_dep, cmocka],
    build_by_default: false,
  )
  test(name, unit_tests[-1])
endforeach
alias_target('unit-tests', unit_tests)
