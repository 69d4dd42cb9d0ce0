verb_sources = []
foreach name : run_command(list_sources, meson.current_source_dir(), '*.c', check: true).stdout().split()
  verb_sources += name == 'main.c' ? [] : files(name)
endforeach
perfsym_dependencies = [core_dep, dependency('ncursesw', include_type: 'system')]
