/* Rounded rows times 4-bit weights, with `vpdpbusd`. */
#include "kernels/avx_vnni/avx_vnni.h"

#define MATRIX_VECTORS 2

#include "kernels/generic/matrix_runs_vnni.h"

const pynn_run_kernels pynn_runs_avx_vnni = RUN_KERNELS("avx_vnni");
