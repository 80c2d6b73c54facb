/* Tables of names, and lists of values. Sorting, unlike hashing, is quick whatever the names. */
#include "base/limits.h"
#include "formats/onnx/reader.h"

#include <stdlib.h>
#include <string.h>

typedef struct pynn_onnx_name entry;

static int by_name(const void *a, const void *b)
{
    return strcmp(((const entry *)a)->name, ((const entry *)b)->name);
}

pynn_status pynn_onnx_add_name(pynn_onnx_reader *reader, pynn_onnx_names *names, const char *name,
                               void *item)
{
    entry *room = pynn_region_grow(&reader->region, names->entries, names->count, sizeof *room,
                                   reader->error);
    PYNN_TRY_POINTER(room, reader->error);
    names->entries = room;
    room[names->count++] = (entry){name, item};
    return PYNN_OK;
}

const char *pynn_onnx_sort_names(pynn_onnx_names *names)
{
    if (names->count > 1) {
        qsort(names->entries, names->count, sizeof(entry), by_name);
    }
    for (size_t i = 1; i < names->count; i++) {
        if (by_name(&names->entries[i - 1], &names->entries[i]) == 0) {
            return names->entries[i].name;
        }
    }
    return NULL;
}

entry *pynn_onnx_find_name(const pynn_onnx_names *names, const char *name)
{
    entry key = {name};
    return names->count > 0 ? bsearch(&key, names->entries, names->count, sizeof key, by_name)
                            : NULL;
}

pynn_status pynn_onnx_append(pynn_onnx_reader *reader, pynn_onnx_values *values,
                             pynn_onnx_value *value)
{
    if (values->count >= PYNN_MAX_SLOTS) {
        return pynn_fail(reader->error, PYNN_ERROR_LIMIT,
                         "a node or graph has more than %d inputs or outputs", PYNN_MAX_SLOTS);
    }
    pynn_onnx_value **room = pynn_region_grow(&reader->region, values->items, values->count,
                                              sizeof(pynn_onnx_value *), reader->error);
    PYNN_TRY_POINTER(room, reader->error);
    values->items = room;
    room[values->count++] = value;
    return PYNN_OK;
}
