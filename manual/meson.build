man_folder = get_option('mandir')
data_folder = get_option('datadir')

custom_target(
  input: '../include/perfsym/perfsym.h',
  output: 'libperfsym.3',
  command: [find_program('../scripts/header-to-man'), '@INPUT@', meson.project_version()],
  capture: true,
  install: true,
  install_dir: man_folder / 'man3',
)

if not meson.can_run_host_binaries()
  warning('The command\'s manual pages and completion are left out: writing them takes running it.')
  subdir_done()
endif

write_manual = executable(
  'write-manual',
  files('bash.c', 'main.c', 'offers.c', 'roff.c', 'zsh.c'),
  objects: perfsym.extract_objects(verb_sources),
  dependencies: perfsym_dependencies,
)

overview = configure_file(
  input: 'perfsym.1.in',
  output: 'perfsym.1.in',
  configuration: {'VERSION': meson.project_version(), 'VERBS': '@VERBS@'},
)

foreach kind, names : {
  'man': [overview, 'man1', man_folder],
  'bash': ['completion.bash', 'perfsym', data_folder / 'bash-completion/completions'],
  'zsh': ['completion.zsh', '_perfsym', data_folder / 'zsh/site-functions'],
}
  custom_target(
    input: names[0],
    output: names[1],
    command: [write_manual, kind, '@INPUT@', '@OUTPUT@'],
    install: true,
    install_dir: names[2],
  )
endforeach
