/* The signal handlers that all verbs share. */
#pragma once

#include "base/macros.h"

/* Turns the signals that input and output can raise into errors. */
void signals_install(void);

/* From now on, a signal that would end us waits while any thread holds the exit. */
void signals_allow_holding_exit(void);
/* For a struct notifier. The last release lets a waiting signal end the process. */
void signals_hold_exit(void);
void signals_release_exit(void);
bool signals_exit_is_waiting(void);
