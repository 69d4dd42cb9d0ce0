project(
  'perfsym',
  'c',
  version: '0.1.0',
  license: 'BSD-2-Clause',
  meson_version: '>=1.0',
  # The library must not abort its host, so assertions are for the debug and sanitizer builds.
  default_options: ['c_std=gnu17', 'warning_level=2', 'buildtype=release', 'b_ndebug=if-release'],
)

cc = meson.get_compiler('c')

add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-DPERFSYM_VERSION="@0@"'.format(meson.project_version()),
  '-Wconversion',
  '-Wshadow',
  '-Wformat=2',
  '-Wmissing-prototypes',
  '-Wstrict-prototypes',
  '-Wvla',
  # No `default:` may hide a forgotten case. A switch over a few of a library's values casts to int.
  '-Wswitch-enum',
  # A zeroed member is the default throughout.
  '-Wno-missing-field-initializers',
  '-ffunction-sections',
  language: 'c',
)
add_project_arguments(
  cc.get_supported_arguments(
    # gcc clears a small struct with `rep stos`, which takes longer than decoding the sample in it.
    '-mmemset-strategy=vector_loop:512:noalign,libcall:-1:noalign',
    # Loading two members at once stalls the CPU if they were just stored one by one.
    '-fno-tree-slp-vectorize',
  ),
  language: 'c',
)
add_project_link_arguments('-Wl,--gc-sections', language: 'c')
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

dependencies = [
  dependency('threads'),
  dependency('libelf'),
  # Only for the constants in dwarf.h.
  dependency('libdw').partial_dependency(compile_args: true),
  dependency('libzstd'),
  dependency('liblzma'),
  dependency('zlib'),
  dependency('libdeflate'),
  dependency('libmd'),
  dependency('libpcre2-8'),
  dependency('libtraceevent', include_type: 'system'),
  # Only for its tables of system calls.
  dependency('libseccomp'),
  dependency('libbpf', version: '>=1.0', include_type: 'system'),
  cc.find_library('iberty', has_headers: ['libiberty/demangle.h']),
  cc.find_library('Zydis', has_headers: ['Zydis/Zydis.h']),
  cc.find_library('m'),
]

# libpfm4 is loaded at run time, so a build needs only its header.
cc.has_header('perfmon/pfmlib_perf_event.h', required: true)

includes = include_directories('src', 'include', '.')

subdir('src')
if get_option('tests').disable_auto_if(meson.is_subproject()).allowed()
  subdir('tests')
endif
if get_option('fuzz')
  subdir('fuzz')
endif

if get_option('command').disable_auto_if(meson.is_subproject()).allowed()
  subdir('cli')
  perfsym = executable('perfsym', 'cli/main.c', verb_sources, dependencies: perfsym_dependencies, install: true)
  subdir('manual')
endif

install_data('LICENSE', 'NOTICE', install_dir: get_option('datadir') / 'doc/perfsym')
