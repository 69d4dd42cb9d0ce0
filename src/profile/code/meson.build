sources += files(
  'annotation.c',
  'code_times.c',
  'function_code.c',
  'function_samples.c',
  'function_search.c',
  'patches.c',
  'source_text.c',
  'targets.c',
  'versions.c',
)
