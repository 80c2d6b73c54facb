/* The option `carry`: outputs that go back to inputs, as the model's state.
 *
 * They stay ports of the entry point, so that plans know their shapes, but are its last ones, pair
 * by pair. Each pair also has a variable, among the network's last, which holds the value between
 * calls and which no layer reads. */
#ifndef PYNN_COMPILER_CARRY_H
#define PYNN_COMPILER_CARRY_H

#include "compiler/program.h"

typedef struct {
    int32_t count;
    pynn_shape *starts; /* of each state before the first call; what is unknown is the batch */
    int32_t *former;    /* by input: its position before the move */
} pynn_carried;

/* Moves the carried outputs of `entry` last. Those before them are `outputs`, unless it is NULL. */
pynn_status pynn_carry_outputs(pynn_network *entry, const pynn_options *options,
                               pynn_slot *const *outputs, pynn_region *region, pynn_error *error);

/* Then, once the inputs' shapes are declared, does the same for them and adds the variables. */
pynn_status pynn_carry_inputs(pynn_network *entry, const pynn_options *options, pynn_region *region,
                              pynn_carried *carried, pynn_error *error);

/* Makes the axes that grow empty in the starts. */
pynn_status pynn_find_growing_axes(const pynn_program *entry, pynn_carried carried,
                                   pynn_error *error);

#endif
