sources += files(
  'decode.c',
  'encode.c',
  'journal.c',
  'memo.c',
)
