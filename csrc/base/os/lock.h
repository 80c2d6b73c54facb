/* The one lock that guards what concurrent calls share. It is held only to follow and change
 * pointers, never while allocating or computing, and fork() cannot leave it held. */
#ifndef PYNN_BASE_OS_LOCK_H
#define PYNN_BASE_OS_LOCK_H

#include <stdint.h>

void pynn_lock(void);
void pynn_unlock(void);

/* Positive, and different in a forked child: a claim marked with an older generation was made by a
 * thread that no longer exists. */
uint32_t pynn_process_generation(void);

#endif
