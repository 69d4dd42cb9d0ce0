sources = files(run_command(list_sources, meson.current_source_dir(), '*.c', check: true).stdout().split())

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

core = static_library(
  'perfsym-core',
  sources,
  generated_sources,
  include_directories: includes,
  dependencies: dependencies,
  gnu_symbol_visibility: 'hidden',
)

core_dep = declare_dependency(link_with: core, include_directories: includes, dependencies: dependencies)
