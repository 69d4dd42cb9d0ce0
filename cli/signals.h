/* Turns the signals that input and output can raise into errors. */
#pragma once

void signals_install(void);
