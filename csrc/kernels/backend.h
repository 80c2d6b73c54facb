/* A back end is one table of micro-kernels per family, for one instruction set. Each family's
 * header (matrix.h, spatial.h, elementwise.h, fft.h, transformer.h) defines its table. */
#ifndef PYNN_KERNELS_BACKEND_H
#define PYNN_KERNELS_BACKEND_H

#include "pynn.h"

typedef struct pynn_matrix_kernels pynn_matrix_kernels;
typedef struct pynn_spatial_kernels pynn_spatial_kernels;
typedef struct pynn_elementwise_kernels pynn_elementwise_kernels;
typedef struct pynn_fft_kernel pynn_fft_kernel;
typedef struct pynn_transformer_kernels pynn_transformer_kernels;

typedef struct {
    const char *name;
    uint32_t features; /* the PYNN_CPU_ bits that it needs */
    const pynn_matrix_kernels *matrix;
    const pynn_spatial_kernels *spatial;
    const pynn_elementwise_kernels *elementwise;
    const pynn_fft_kernel *fft;
    const pynn_transformer_kernels *transformer;
} pynn_backend;

/* The back ends that this CPU can run, fastest first, then NULL. */
const pynn_backend *pynn_backend_at(size_t index);

#endif
