/* The public getters of layers, slots and connections. */
#include "graph/network.h"

pynn_layer *pynn_network_first_layer(const pynn_network *network)
{
    return network->first_layer;
}

pynn_layer *pynn_layer_next(const pynn_layer *layer)
{
    return layer->next;
}

const pynn_layer_type *pynn_layer_get_type(const pynn_layer *layer)
{
    return layer->node.type;
}

const char *pynn_layer_name(const pynn_layer *layer)
{
    return layer->node.name;
}

pynn_network *pynn_layer_network(const pynn_layer *layer)
{
    return layer->network;
}

int32_t pynn_layer_input_count(const pynn_layer *layer)
{
    return layer->node.input_count;
}

int32_t pynn_layer_output_count(const pynn_layer *layer)
{
    return layer->node.output_count;
}

pynn_slot *pynn_layer_source(const pynn_layer *layer, int32_t input)
{
    return input >= 0 && input < layer->node.input_count ? layer->inputs[input].source : NULL;
}

pynn_slot *pynn_layer_output(const pynn_layer *layer, int32_t output)
{
    return output >= 0 && output < layer->node.output_count ? &layer->outputs[output] : NULL;
}

pynn_layer *pynn_slot_layer(const pynn_slot *slot)
{
    return slot->layer;
}

int32_t pynn_slot_index(const pynn_slot *slot)
{
    return (int32_t)(slot - slot->layer->outputs);
}

const char *pynn_slot_name(const pynn_slot *slot)
{
    return slot->name;
}

int32_t pynn_slot_number(const pynn_slot *slot)
{
    return slot->number;
}

const pynn_tensor *pynn_slot_declared(const pynn_slot *slot)
{
    return &slot->declared;
}

const pynn_connection *pynn_slot_first_connection(const pynn_slot *slot)
{
    return slot->first_connection;
}

const pynn_connection *pynn_connection_next(const pynn_connection *connection)
{
    return connection->next;
}

pynn_layer *pynn_connection_layer(const pynn_connection *connection)
{
    return connection->layer;
}

int32_t pynn_connection_input(const pynn_connection *connection)
{
    return (int32_t)(connection - connection->layer->inputs);
}
