/* What the reference and the fast kernels agree on when they round rows to 8 bits in runs. */
#ifndef PYNN_BASE_RUNS_H
#define PYNN_BASE_RUNS_H

enum { PYNN_RUN = 32 }; /* values that share a scale */

#define PYNN_LEAST_RUN 0x1p-112F /* a run of smaller magnitudes stands for zeros */

#endif
