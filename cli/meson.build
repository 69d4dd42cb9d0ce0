perfsym_sources = files(run_command(list_sources, meson.current_source_dir(), '*.c', check: true).stdout().split())
perfsym_dependencies = [core_dep, dependency('ncursesw', include_type: 'system')]
