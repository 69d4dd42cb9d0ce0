sources += files(
  'access.c',
  'declared.c',
  'flow.c',
  'graph.c',
  'locate.c',
  'state.c',
  'value.c',
)
