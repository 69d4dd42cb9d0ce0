sources += files(
  'decompress.c',
  'elf_file.c',
  'elf_layout.c',
  'elf_tables.c',
  'own_vdso.c',
  'plt.c',
  'plt_stub.c',
)
