sources += files(
  'collect.c',
  'create.c',
  'decode.c',
  'encode.c',
  'open.c',
  'reader.c',
  'tar.c',
  'types.c',
  'writer.c',
)
