/* Rounded rows times 4-bit weights, with `vpdpbusd`. */
#include "kernels/avx512/requantize.h"

#define MATRIX_VECTORS 2 /* with 4, a single row reads its weights from memory more slowly */

#include "kernels/generic/matrix_runs_vnni.h"

const pynn_run_kernels pynn_runs_avx512 = RUN_KERNELS("avx512");
