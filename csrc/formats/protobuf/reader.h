/* Protocol Buffers' wire format, read in place and within bounds. Damage ends the message in which
 * it is met and is recorded in the file, so that callers need check only once. */
#ifndef PYNN_FORMATS_PROTOBUF_READER_H
#define PYNN_FORMATS_PROTOBUF_READER_H

#include "base/memory.h"

typedef struct {
    const uint8_t *bytes;
    const char *damage; /* the first that was met, or NULL */
    size_t position;    /* of that */
} pynn_protobuf;

/* The bytes of a message or a string. `data` is NULL for one that is absent, which reads as empty.
 * Finding a field takes a pass over the message's own fields. */
typedef struct {
    pynn_protobuf *file;
    const uint8_t *data;
    size_t size;
} pynn_pb_message;

typedef enum {
    PYNN_PB_VARINT = 0,
    PYNN_PB_FIXED64 = 1,
    PYNN_PB_BYTES = 2,
    PYNN_PB_FIXED32 = 5,
} pynn_pb_wire;

/* Fails with PYNN_ERROR_FORMAT if damage has been met. */
pynn_status pynn_pb_status(const pynn_protobuf *file, pynn_error *error);

/* Single fields. Of a number or a string that is given twice, the last counts. */
int64_t pynn_pb_integer(pynn_pb_message message, uint32_t field, int64_t fallback);
pynn_pb_message pynn_pb_string(pynn_pb_message message, uint32_t field);
pynn_pb_message pynn_pb_child(pynn_pb_message message, uint32_t field);

/* A terminated copy of a string, or NULL if memory runs out. */
const char *pynn_pb_text(pynn_pb_message string, pynn_region *region, pynn_error *error);
bool pynn_pb_equals(pynn_pb_message string, const char *text);

/* Repeated messages or strings. The second takes the next one off the front of `rest`. */
size_t pynn_pb_count(pynn_pb_message message, uint32_t field);
bool pynn_pb_next(pynn_pb_message *rest, uint32_t field, pynn_pb_message *item);

/* Repeated numbers, packed or not. Set the first three members, and leave `packed` zero. */
typedef struct {
    pynn_pb_message rest;
    uint32_t field;
    pynn_pb_wire wire;
    pynn_pb_message packed;
} pynn_pb_numbers;

size_t pynn_pb_count_numbers(pynn_pb_numbers numbers);
bool pynn_pb_next_number(pynn_pb_numbers *numbers, uint64_t *bits);

#endif
