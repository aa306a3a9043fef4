/* Turns the faults of compiled code into traps. Any other fault goes to whatever handled it before. */
#pragma once

void signals_install(void);
void signals_restore(void);
