sources += files(
  'code_probes.c',
  'code_reading.c',
  'kallsyms.c',
  'objdump.c',
  'own_work.c',
)
