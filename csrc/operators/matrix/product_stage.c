/* Stages the rows of a product, in the form that its kernel reads. */
#include "operators/matrix/product.h"

#include <string.h>

bool pynn_product_reads_in_place(const pynn_product *product)
{
    if (product->kind == PYNN_PRODUCT_FLOAT) {
        return true;
    }
    pynn_integer_form form = product->kernels->integer->row_form;
    return product->depth % product->tile->group == 0 &&
           ((product->input == PYNN_INT8 && form == PYNN_FORM_INT8) ||
            (product->input == PYNN_UINT8 && form == PYNN_FORM_UINT8));
}

/* The high bytes, as int8, go to the first plane; the low ones, as uint8, to the second. */
static void stage_words(const pynn_product *product, const int16_t *from, size_t count, uint8_t *to,
                        size_t plane_bytes)
{
    enum { CHUNK = 64 };
    const pynn_integer_matrix *integer = product->kernels->integer;
    uint16_t words[CHUNK] = {0};
    for (size_t done = 0; done < count; done += CHUNK) {
        size_t size = (size_t)pynn_min((int64_t)(count - done), CHUNK);
        uint8_t high[CHUNK];
        uint8_t low[CHUNK];
        memcpy(words, from + done, size * sizeof *words);
        for (size_t i = 0; i < CHUNK; i++) {
            high[i] = (uint8_t)(words[i] >> 8);
            low[i] = (uint8_t)words[i];
        }
        integer->convert(high, false, size, to + done * product->staged_size);
        integer->convert(low, true, size, to + done * product->staged_size + plane_bytes);
    }
}

void pynn_product_stage(const pynn_product *product, const void *from, size_t count, void *to,
                        size_t plane_bytes)
{
    if (product->kind == PYNN_PRODUCT_FLOAT) {
        memcpy(to, from, count * sizeof(float));
    } else if (product->planes == 1) {
        product->kernels->integer->convert(from, product->input == PYNN_UINT8, count, to);
    } else {
        stage_words(product, from, count, to, plane_bytes);
    }
}

static void fill(pynn_integer_form form, int32_t value, size_t count, void *to)
{
    if (form != PYNN_FORM_INT16) {
        memset(to, (uint8_t)(form == PYNN_FORM_UINT8 ? value + 128 : value), count);
        return;
    }
    int16_t *words = to;
    int16_t eight[8];
    for (size_t i = 0; i < 8; i++) {
        eight[i] = (int16_t)value;
    }
    for (; count >= 8; count -= 8, words += 8) {
        memcpy(words, eight, sizeof eight);
    }
    memcpy(words, eight, count * sizeof *words);
}

void pynn_product_stage_zeros(const pynn_product *product, size_t count, void *to,
                              size_t plane_bytes)
{
    if (product->kind == PYNN_PRODUCT_FLOAT) {
        memset(to, 0, count * sizeof(float));
        return;
    }
    pynn_integer_form form = product->kernels->integer->row_form;
    int32_t zero = product->input_zero_point;
    if (product->planes == 1) {
        fill(form, product->input == PYNN_UINT8 ? zero - 128 : zero, count, to);
    } else {
        fill(form, zero >> 8, count, to);
        fill(form, (zero & 0xff) - 128, count, (uint8_t *)to + plane_bytes);
    }
}
