sources += files(
  'comparison.c',
  'diff_table.c',
)
