/* Comparison and LogicalBinary give bool from two inputs that broadcast. */
#ifndef PYNN_LAYERS_ELEMENTWISE_COMPARISON_H
#define PYNN_LAYERS_ELEMENTWISE_COMPARISON_H

#include "layers/list.h"

typedef enum {
    PYNN_COMPARE_EQUAL,
    PYNN_COMPARE_NOT_EQUAL,
    PYNN_COMPARE_GREATER,
    PYNN_COMPARE_GREATER_OR_EQUAL,
    PYNN_COMPARE_LESS,
    PYNN_COMPARE_LESS_OR_EQUAL,
} pynn_comparison_function;

typedef struct {
    pynn_comparison_function function;
    bool precise; /* compares real values, as Arm NN does; TFLite rounds 8-bit ones to 1/256 */
} pynn_comparison;

/* Whether a Comparison orders its 8-bit inputs by their keys, and the key of a stored value. */
bool pynn_compares_keys(const pynn_node *node);
int64_t pynn_comparison_key(const pynn_tensor *input, int64_t stored);

typedef enum { PYNN_LOGICAL_AND, PYNN_LOGICAL_OR } pynn_logical_function;

typedef struct {
    pynn_logical_function function;
} pynn_logical_binary;

#endif
