sources = []
subdir('base')
subdir('recording')
subdir('capture')
subdir('disasm')
subdir('format')
subdir('dataflow')
subdir('object')
subdir('machine')
subdir('resolve')
subdir('session')
subdir('profile')
subdir('output')
subdir('diff')
subdir('record')
subdir('archive')
subdir('input')
subdir('dataset')
subdir('lookup')
subdir('probe')
subdir('stat')
subdir('check')

api_sources = files(
  'api/code.c',
  'api/error.c',
  'api/fields.c',
  'api/frame.c',
  'api/labels.c',
  'api/recording.c',
  'api/settings.c',
  'api/target.c',
  'api/version.c',
)

# Compiled once, for the command, both libraries and the unit tests.
core = static_library(
  'perfsym-core',
  sources,
  api_sources,
  include_directories: includes,
  dependencies: dependencies,
  gnu_symbol_visibility: 'hidden',
  pic: true,
)

core_dep = declare_dependency(link_with: core, include_directories: includes, dependencies: dependencies)

subdir('api')
