/* Descriptors: plain structs that a table of fields describes.
 *
 *     kind      member                      kind      member
 *     INT       int32_t                     PADDING   pynn_padding
 *     BOOL      bool                        INTS      pynn_ints
 *     FLOAT     float                       PAIRS     pynn_ints
 *     CHOICE    an enum                     TEXT      const char *, never NULL in a layer
 *     SPATIAL   int32_t[axes]               BYTES     pynn_bytes
 */
#ifndef PYNN_GRAPH_DESCRIPTOR_H
#define PYNN_GRAPH_DESCRIPTOR_H

#include "base/memory.h"

enum { PYNN_MAX_SPATIAL_AXES = 3 };

typedef struct {
    int32_t count;
    const int32_t *values;
} pynn_ints;

/* The `count` axes from `first` on, which all lie below PYNN_MAX_RANK. */
static inline pynn_ints pynn_axis_range(int32_t first, int32_t count)
{
    static const int32_t axes[PYNN_MAX_RANK] = {0, 1, 2, 3, 4, 5, 6, 7};
    return (pynn_ints){count, axes + first};
}

typedef struct {
    size_t size;
    const void *data;
} pynn_bytes;

/* Either whatever makes the output ceil(input / stride), with the odd element after; or `amounts`
 * before and after each spatial axis. */
typedef struct {
    bool same;
    int32_t amounts[PYNN_MAX_SPATIAL_AXES][2];
} pynn_padding;

/* A row of a field table: PYNN_FIELD(pynn_convolution, stride, SPATIAL, .axes = 2). */
#define PYNN_FIELD(descriptor, member, field_kind, ...)                                            \
    {.name = #member,                                                                              \
     .kind = PYNN_FIELD_##field_kind,                                                              \
     .offset = offsetof(descriptor, member),                                                       \
     __VA_ARGS__}

/* NULL if the type has no field of this name. */
const pynn_field *pynn_find_field(const pynn_layer_type *type, const char *name);

/* A deep copy of `descriptor`, or of the type's defaults for NULL. Choices must be in range. */
pynn_status pynn_descriptor_copy(const pynn_layer_type *type, const void *descriptor,
                                 pynn_region *region, void **copy, pynn_error *error);

/* The type's defaults with some settings applied. It refers to the settings' lists and text. */
pynn_status pynn_descriptor_parse(const pynn_layer_type *type, const pynn_setting *settings,
                                  size_t count, pynn_region *region, void **descriptor,
                                  pynn_error *error);

#endif
