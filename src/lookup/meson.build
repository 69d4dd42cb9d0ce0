sources += files(
  'answer.c',
  'answer_format.c',
  'kernel_build.c',
  'last_context.c',
  'lookup.c',
  'query.c',
  'query_stream.c',
  'resolve.c',
  'target.c',
)
