cmocka = dependency('cmocka', required: get_option('tests'))
if not cmocka.found()
  subdir_done()
endif

unit_tests = []
foreach source : run_command(list_sources, meson.current_source_dir() / 'unit', '*_test.c', check: true).stdout().split()
  name = source.replace('_test.c', '')
  unit_tests += executable(name + '_test', 'unit' / source, dependencies: [core_dep, cmocka], build_by_default: false)
  test(name, unit_tests[-1])
endforeach
alias_target('unit-tests', unit_tests)
