harness = static_library('harness', 'harness.c', dependencies: core_dep)

fuzzers = []
foreach name : ['archive', 'events', 'filter', 'log', 'query', 'recording', 'source', 'tracepoint']
  fuzzers += executable(
    name,
    name + '.c',
    link_with: harness,
    link_args: '-fsanitize=fuzzer',
    dependencies: core_dep,
  )
endforeach
alias_target('fuzzers', fuzzers)
