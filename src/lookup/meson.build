sources += files(
  'answer.c',
  'answer_format.c',
  'kernel_build.c',
  'last_context.c',
  'lookup.c',
  'query.c',
  'resolve.c',
  'target.c',
)
