sources += files(
  'cgroup_search.c',
  'counters.c',
  'figures.c',
  'layout.c',
  'line_writer.c',
  'plan.c',
  'replay.c',
  'stored_reader.c',
  'stored_writer.c',
  'topology.c',
  'totals.c',
  'view.c',
)
