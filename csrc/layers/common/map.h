/* Ways to apply a function to each element of input 0, writing output 0. */
#ifndef PYNN_LAYERS_COMMON_MAP_H
#define PYNN_LAYERS_COMMON_MAP_H

#include "layers/common/values.h"

typedef double pynn_real_function(const pynn_node *node, double x);

/* Dequantizes, applies the function and quantizes; or for floats just applies it. */
pynn_status pynn_map_real(const pynn_node *node, pynn_real_function *function,
                          pynn_context *context, pynn_error *error);

/* As TFLite does through a table, for a layer that pynn_is_fixed_point. */
pynn_status pynn_map_table(const pynn_node *node, pynn_real_function *function,
                           pynn_context *context, pynn_error *error);

/* From a stored value less its zero point to the same of the output, which is then saturated. */
typedef int64_t pynn_centred_function(const void *parameters, int64_t x);

pynn_status pynn_map_centred(const pynn_node *node, pynn_centred_function *function,
                             const void *parameters, pynn_context *context, pynn_error *error);

/* TFLite's table of an int16 function: 512 straight pieces. */
typedef struct {
    int16_t knots[513];
} pynn_curve;

/* The real values of the lowest and the highest input, and the output steps per unit. */
typedef struct {
    double first;
    double last;
    double gain;
    bool single_precision; /* every step of filling the table rounds to float32 */
} pynn_curve_domain;

void pynn_curve_fit(pynn_curve *curve, pynn_curve_domain domain, pynn_real_function *function,
                    const pynn_node *node);

/* `x` saturates at the range of int16. */
int16_t pynn_curve_at(const pynn_curve *curve, int64_t x);

#endif
