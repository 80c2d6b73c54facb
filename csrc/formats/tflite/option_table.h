/* The options that are simply a field of a layer's descriptor. The reader and the writer both go by
 * this one table. */
#ifndef PYNN_FORMATS_TFLITE_OPTION_TABLE_H
#define PYNN_FORMATS_TFLITE_OPTION_TABLE_H

#include "formats/flatbuffer/reader.h"
#include "formats/flatbuffer/writer.h"
#include "graph/layer_type.h"

/* Sets the fields of a descriptor that options with this tag hold. Lists go into `region`. */
pynn_status pynn_tflite_read_options(pynn_fb_table options, int32_t tag,
                                     const pynn_layer_type *type, void *descriptor,
                                     pynn_region *region, pynn_error *error);

/* The reverse. */
void pynn_tflite_write_options(pynn_fb_writer *writer, int32_t tag, const pynn_node *node,
                               pynn_fb_fields *options);

/* Whether options with this tag can hold the value that a node has for one of its fields. */
bool pynn_tflite_options_hold(int32_t tag, const pynn_node *node, const pynn_field *field);

#endif
