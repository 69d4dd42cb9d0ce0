sources += files(
  'address_facts.c',
  'build.c',
  'frame_set.c',
  'frame_store.c',
  'resolver.c',
  'unwind/abi.c',
  'unwind/expression.c',
  'unwind/frame_record.c',
  'unwind/step.c',
  'unwind/unwind.c',
  'walker.c',
)
