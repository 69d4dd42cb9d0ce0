sources = files(run_command(list_sources, meson.current_source_dir(), '*.c', check: true).stdout().split())
generated_sources = []

core = static_library(
  'perfsym-core',
  sources,
  generated_sources,
  include_directories: includes,
  dependencies: dependencies,
  gnu_symbol_visibility: 'hidden',
)

core_dep = declare_dependency(link_with: core, include_directories: includes, dependencies: dependencies)
