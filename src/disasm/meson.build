sources += files(
  'arm.c',
  'arm64.c',
  'disasm.c',
  'disassembler_set.c',
  'encoding.c',
  'llvm.c',
  'llvm_library.c',
  'riscv.c',
  'x86.c',
  'x86_mnemonic.c',
  'x86_operands.c',
)
