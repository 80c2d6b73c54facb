/* An allocator for the library that counts, and fails on request. */
#ifndef TESTS_ALLOCATOR_H
#define TESTS_ALLOCATOR_H

#include <stdbool.h>

/* Installs it. Its memory starts as garbage. */
void count_allocations(void);
long allocations_made(void);
long allocations_alive(void);

/* Lets `successes` more allocations succeed, and fails the next one alone. */
void fail_allocation(long successes);

/* Withdraws that request, and says whether the failure had happened. */
bool stop_failing(void);

#endif
