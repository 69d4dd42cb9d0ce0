sources += files(
  'create.c',
  'open.c',
  'rehearsal.c',
  'tar.c',
)
