/* Rounded rows times 4-bit weights, with `sdot` by a lane. */
#include "kernels/neon_dot/matrix_runs.h"

const pynn_run_kernels pynn_runs_neon_dot = RUN_KERNELS("neon_dot");
