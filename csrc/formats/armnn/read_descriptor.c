/* A layer's descriptor: the fields that its mapping lists, then what takes more than a list. */
#include "formats/armnn/reader.h"

#include "layers/common/arithmetic.h"
#include "layers/conversion/cast.h"
#include "layers/elementwise/activation.h"
#include "layers/movement/concat.h"
#include "layers/movement/split.h"
#include "layers/shape/reshape.h"

#include <string.h>

static pynn_status read_choice(pynn_armnn_reader *reader, const pynn_armnn_field *field,
                               int32_t choice, int32_t *member)
{
    if (choice < 0 || choice >= field->choices.count ||
        field->choices.values[choice] == NO_CHOICE) {
        return pynn_fail(reader->error, PYNN_ERROR_UNSUPPORTED,
                         "its %s is number %d, which pynn does not know", field->name, choice);
    }
    *member = field->choices.values[choice];
    return PYNN_OK;
}

static pynn_status read_field(pynn_armnn_reader *reader, pynn_armnn_entry *entry,
                              pynn_fb_table table, int32_t number, const pynn_armnn_field *field,
                              void *member)
{
    int32_t fallback = (int32_t)field->fallback;
    switch (field->kind) {
    case FIELD_INT:
        *(int32_t *)member = pynn_fb_int32(table, number, fallback);
        return PYNN_OK;
    case FIELD_FLOAT:
        *(float *)member = pynn_fb_float(table, number, (float)field->fallback);
        return PYNN_OK;
    case FIELD_BOOL:
        *(bool *)member = pynn_fb_bool(table, number, fallback);
        return PYNN_OK;
    case FIELD_CHOICE:
        return read_choice(reader, field, pynn_fb_int8(table, number, fallback), member);
    case FIELD_WIDE_CHOICE:
        return read_choice(reader, field, pynn_fb_int32(table, number, fallback), member);
    case FIELD_INTS:
        return pynn_fb_ints(table, number, &reader->scratch, member, reader->error);
    case FIELD_HAS_INPUT:
    case FIELD_LACKS_INPUT:
        if (pynn_fb_bool(table, number, fallback) == (field->kind == FIELD_LACKS_INPUT)) {
            entry->unused_inputs |= field->slots;
        }
        return PYNN_OK;
    default:
        return PYNN_OK;
    }
}

/* Joins a list of `count` tables that each hold one number per axis. */
static pynn_status read_views(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                              pynn_fb_vector views, int32_t count, int32_t rank, pynn_ints *joined)
{
    if (views.count != count || rank < 0 || rank > PYNN_MAX_RANK ||
        count > INT32_MAX / PYNN_MAX_RANK) {
        return pynn_armnn_malformed(reader, entry, "it has %d view(s) of rank %d for %d slot(s)",
                                    views.count, rank, count);
    }
    int32_t *values =
        pynn_region_alloc(&reader->scratch, (size_t)count * rank, sizeof *values, reader->error);
    PYNN_TRY_POINTER(values, reader->error);
    for (int32_t i = 0; i < count; i++) {
        pynn_fb_vector view =
            pynn_fb_scalars(pynn_fb_table_at(views, i), WRAPPED_VECTOR, sizeof(int32_t));
        if (view.count < rank) {
            return pynn_armnn_malformed(reader, entry, "view %d has %d axes, expected %d", i,
                                        view.count, rank);
        }
        for (int32_t axis = 0; axis < rank; axis++) {
            values[i * rank + axis] = (int32_t)pynn_fb_int_at(view, axis);
        }
    }
    *joined = (pynn_ints){count * rank, values};
    return PYNN_OK;
}

static pynn_status read_splitter(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                                 pynn_fb_table table, pynn_splitter *d)
{
    pynn_fb_table origins = pynn_fb_child(table, VIEWS_ORIGINS);
    int32_t rank = pynn_fb_int32(origins, ORIGINS_RANK, 0);
    d->count = entry->outputs.count;
    PYNN_TRY(read_views(reader, entry, pynn_fb_tables(origins, ORIGINS_VIEWS), d->count, rank,
                        &d->origins));
    return read_views(reader, entry, pynn_fb_tables(table, VIEWS_SIZES), d->count, rank, &d->sizes);
}

/* The shape that the file declares for the source of an input slot's table. */
static pynn_status read_input_shape(pynn_armnn_reader *reader, pynn_fb_table slot,
                                    pynn_shape *shape)
{
    uint32_t output;
    const pynn_armnn_entry *source = pynn_armnn_source(reader, slot, &output);
    *shape = PYNN_UNKNOWN_SHAPE;
    return source == NULL ? PYNN_OK
                          : pynn_armnn_read_shape(reader, source,
                                                  pynn_armnn_output_info(source, output), shape);
}

/* Arm NN goes by the origins, and its axis may be anything. Where they put the inputs one after
 * another along an axis, that axis says the same for inputs of any size. */
static pynn_status read_concat(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                               pynn_fb_table table, pynn_concat *d)
{
    int32_t rank = pynn_fb_int32(table, ORIGINS_RANK, 0);
    int32_t count = entry->inputs.count;
    PYNN_TRY(
        read_views(reader, entry, pynn_fb_tables(table, ORIGINS_VIEWS), count, rank, &d->origins));
    d->axis = pynn_fb_int32(table, ORIGINS_AXIS, 0);
    for (int32_t i = 0; i < d->origins.count; i++) {
        d->axis = d->origins.values[i] != 0 ? i % rank : d->axis;
    }
    bool in_line = d->axis >= 0 && d->axis < rank;
    int64_t start = 0;
    for (int32_t i = 0; in_line && i < count; i++) {
        pynn_fb_table slot = pynn_fb_table_at(entry->inputs, i);
        pynn_shape shape;
        PYNN_TRY(read_input_shape(reader, slot, &shape));
        in_line = shape.rank == rank && shape.dims[d->axis] != PYNN_UNKNOWN &&
                  pynn_fb_int32(slot, INPUT_SLOT_INDEX, 0) == i;
        for (int32_t axis = 0; axis < rank; axis++) {
            in_line &= d->origins.values[i * rank + axis] == (axis == d->axis ? start : 0);
        }
        start += shape.dims[d->axis];
    }
    if (in_line) {
        d->origins = (pynn_ints){0};
    }
    return PYNN_OK;
}

/* Arm NN casts through floats, which it rounds to its quantized types and truncates to others. */
static pynn_status read_cast(pynn_armnn_reader *reader, const pynn_armnn_entry *entry, pynn_cast *d)
{
    pynn_tensor output;
    PYNN_TRY(pynn_armnn_read_info(reader, entry, pynn_armnn_output_info(entry, 0), &output));
    d->rounding =
        pynn_dtype_in(output.dtype, PYNN_QUANTIZED) ? PYNN_CAST_NEAREST : PYNN_CAST_TRUNCATE;
    return PYNN_OK;
}

/* The target of a scalar is (1,), as its dimensions are. */
static pynn_status read_reshape(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                                pynn_reshape *d)
{
    pynn_shape output;
    PYNN_TRY(pynn_armnn_read_shape(reader, entry, pynn_armnn_output_info(entry, 0), &output));
    if (output.rank == 0 && d->shape.count == 1 && d->shape.values[0] == 1) {
        d->shape = (pynn_ints){0};
    }
    return PYNN_OK;
}

static void name_plain_tanh(pynn_activation *d)
{
    if (d->function == PYNN_ACTIVATION_SCALED_TANH && d->a == 1 && d->b == 1) {
        d->function = PYNN_ACTIVATION_TANH;
        d->b = 0;
    }
}

static pynn_status complete(pynn_armnn_reader *reader, const pynn_armnn_entry *entry,
                            pynn_fb_table table, void *descriptor)
{
    switch (entry->tag) {
    case TAG_ACTIVATION:
        name_plain_tanh(descriptor);
        return PYNN_OK;
    case TAG_CAST:
        return read_cast(reader, entry, descriptor);
    case TAG_CONCAT:
    case TAG_MERGER:
        return read_concat(reader, entry, table, descriptor);
    case TAG_RESHAPE:
        return read_reshape(reader, entry, descriptor);
    case TAG_SCATTER_ND:
        return pynn_fb_bool(table, SCATTER_HAS_AXIS, false)
                   ? pynn_fail(reader->error, PYNN_ERROR_UNSUPPORTED,
                               "it scatters along an axis, which Arm NN does not define")
                   : PYNN_OK;
    case TAG_SPLITTER:
        return read_splitter(reader, entry, table, descriptor);
    default:
        return PYNN_OK;
    }
}

pynn_status pynn_armnn_read_descriptor(pynn_armnn_reader *reader, pynn_armnn_entry *entry,
                                       void **descriptor)
{
    const pynn_armnn_mapping *mapping = pynn_armnn_mapping_of(entry->tag);
    if (mapping == NULL) {
        return pynn_fail(reader->error, PYNN_ERROR_UNSUPPORTED,
                         "it comes from a release of Arm NN that pynn does not know");
    }
    *descriptor = NULL;
    size_t size = mapping->type->descriptor_size;
    if (size == 0) {
        return PYNN_OK;
    }
    uint8_t *members = pynn_region_alloc(&reader->scratch, 1, size, reader->error);
    PYNN_TRY_POINTER(members, reader->error);
    if (mapping->preset != NULL) {
        memcpy(members, mapping->preset, size);
    }
    if (mapping->rounding != 0 && pynn_fb_bool(entry->base, BASE_TFLITE_ROUNDING, false)) {
        members[mapping->rounding] ^= 1;
    }
    pynn_arithmetic *arithmetic = pynn_arithmetic_member(mapping->type, members);
    if (arithmetic != NULL) {
        *arithmetic = (pynn_arithmetic)pynn_fb_int8(entry->base, BASE_ARITHMETIC, 0);
    }
    pynn_fb_table table = pynn_fb_child(entry->table, LAYER_DESCRIPTOR);
    for (int32_t i = 0; mapping->fields != NULL && mapping->fields[i].kind != FIELD_END; i++) {
        const pynn_armnn_field *field = &mapping->fields[i];
        PYNN_TRY(read_field(reader, entry, table, i, field, members + field->offset));
    }
    *descriptor = members;
    return complete(reader, entry, table, members);
}
