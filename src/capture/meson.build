sources += files(
  'counters.c',
  'event_list.c',
  'generic_events.c',
  'options.c',
  'plan.c',
  'pmu.c',
  'refusal.c',
  'ring.c',
  'settings.c',
  'synthesize.c',
  'target.c',
  'tracefs.c',
)
