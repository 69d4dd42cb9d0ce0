sources = []
api_sources = []
foreach name : run_command(list_sources, meson.current_source_dir(), '*.c', check: true).stdout().split()
  if name.startswith('api/')
    api_sources += files(name)
  else
    sources += files(name)
  endif
endforeach

page_folder = meson.current_source_dir() / 'output/flamegraph/page'
page_files = []
foreach name : run_command(list_sources, page_folder, '*.*', check: true).stdout().split()
  page_files += files(page_folder / name)
endforeach

generated_sources = [
  custom_target(
    input: page_folder / 'page.html',
    output: 'page_template.c',
    depend_files: page_files,
    command: [find_program('../scripts/embed-page'), '@INPUT@'],
    capture: true,
  ),
]

# Compiled once, for the command, both libraries and the unit tests.
core = static_library(
  'perfsym-core',
  sources,
  api_sources,
  generated_sources,
  include_directories: includes,
  dependencies: dependencies,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

core_dep = declare_dependency(link_with: core, include_directories: includes, dependencies: dependencies)

subdir('api')
