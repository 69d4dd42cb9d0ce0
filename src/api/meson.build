# Both libraries hold the API's objects, and what those need of the core.
api_objects = core.extract_objects(api_sources)
version_script = meson.current_source_dir() / 'libperfsym.map'

libperfsym = shared_library(
  'perfsym',
  objects: api_objects,
  link_with: core,
  dependencies: dependencies,
  link_args: '-Wl,--version-script=' + version_script,
  link_depends: version_script,
  version: meson.project_version(),
  soversion: 0,
  install: true,
)

# Visibility means nothing in an archive. So the static library is one object, linked beforehand,
# in which all but the API is local.
combine = [cc.cmd_array(), '-r', '-nostdlib', '-Wl,--gc-sections,--gc-keep-exported']
combine += cc.get_id() == 'gcc' ? ['-flinker-output=nolto-rel', '-Wl,--force-group-allocation'] : []
combine += get_option('b_lto') ? ['-flto'] : []
combined = custom_target(
  input: [api_objects, core],
  output: 'combined.o',
  command: [combine, '-o', '@OUTPUT@', '@INPUT@'],
)
objcopy = run_command(cc.cmd_array(), '-print-prog-name=objcopy', check: true).stdout().strip()
sealed = custom_target(
  input: combined,
  output: 'perfsym.o',
  command: [find_program(objcopy), '--wildcard', '--keep-global-symbol=psym_*', '@INPUT@', '@OUTPUT@'],
)
libperfsym_static = static_library('perfsym', sealed, install: true)

install_headers('../../include/perfsym/perfsym.h', subdir: 'perfsym')

import('pkgconfig').generate(
  name: 'perfsym',
  description: 'Takes a sampled address to its object, symbol, source line and code',
  libraries: ['-L${libdir}', '-lperfsym'],
  libraries_private: ['-lZydis', '-liberty', '-pthread'],
  requires_private: [
    'libelf',
    'libzstd',
    'liblzma',
    'zlib',
    'libdeflate',
    'libmd',
    'libbpf',
    'libseccomp',
    'libpcre2-8',
  ],
)

# For a parent project: dependency('perfsym'), with or without `static: true`.
public_includes = include_directories('../../include')
meson.override_dependency(
  'perfsym',
  declare_dependency(link_with: libperfsym, include_directories: public_includes),
  static: false,
)
meson.override_dependency(
  'perfsym',
  declare_dependency(link_with: libperfsym_static, include_directories: public_includes, dependencies: dependencies),
  static: true,
)
