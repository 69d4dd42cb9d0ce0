sources += files(
  'change.c',
  'comparison.c',
  'diff_sheet.c',
  'diff_table.c',
  'flame_judge.c',
  'gate.c',
  'judgement.c',
  'naming.c',
  'rows.c',
  'sides.c',
  'student.c',
)
