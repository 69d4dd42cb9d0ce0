/*
 * The signal handlers that all verbs share. They turn signals from failed I/O into errors, and can
 * delay a fatal signal until work that would leave a temporary file behind has cleaned up.
 */
#pragma once

#include "base/macros.h"

/*
 * Makes SIGPIPE and SIGXFSZ fail the write that raised them. SIGBUS, from a mapped file that
 * shrank, then ends the process with a message that names the file.
 */
void signals_install(void);

/*
 * From now on, the pages that a mapped file has lost read as zeros, and the process goes on. SIGBUS
 * must stay unblocked for that, so one that is sent is queued as a SIGTERM whose value is SIGBUS.
 */
void signals_survive_shrunken_files(void);

/*
 * From now on, a fatal signal such as SIGINT is delayed while any thread holds the exit. A signal
 * that is already ignored or handled is left alone.
 */
void signals_allow_holding_exit(void);
/*
 * The exit callbacks of struct notifier, for any thread. Each hold needs one release, and the last
 * release lets a delayed signal end the process.
 */
void signals_hold_exit(void);
void signals_release_exit(void);
bool signals_exit_is_waiting(void);
