#include "layers/common/copy.h"

#include "base/integers.h"
#include "tensor/elements.h"

#include <math.h>
#include <string.h>

void pynn_walk_add(pynn_walk *walk, int32_t size, int64_t from_step, int64_t to_step)
{
    if (size == 1) {
        return;
    }
    pynn_loop *last = walk->depth > 0 ? &walk->loops[walk->depth - 1] : NULL;
    if (last != NULL && last->from_step == size * from_step && last->to_step == size * to_step) {
        *last = (pynn_loop){last->size * size, from_step, to_step};
    } else {
        walk->loops[walk->depth++] = (pynn_loop){size, from_step, to_step};
    }
}

/* The ratio of the scales if elements need rescaling, or else 0. Files leave scales of 0 where
 * they play no part, and nothing can be rescaled by those. */
static float rescaling(const pynn_tensor *from, const pynn_tensor *to)
{
    if (!pynn_is_quantized(from) || !pynn_is_quantized(to) || pynn_same_encoding(from, to) ||
        pynn_scale(to, 0) == 0) {
        return 0;
    }
    float ratio = pynn_scale(from, 0) * (1.0F / pynn_scale(to, 0));
    return isfinite(ratio) ? ratio : 0;
}

static int64_t rescale(int64_t stored, float ratio, int32_t from_zero, int32_t to_zero)
{
    float bias = -(float)from_zero * ratio;
    float value = roundf((float)stored * ratio + bias);
    return (int64_t)fminf(fmaxf(value, -0x1p40F), 0x1p40F) + to_zero;
}

/* Inlined for each constant size, so that an element is one load and one store. */
static inline void copy_spaced(const char *from, char *to, pynn_loop loop, int64_t size)
{
    for (int64_t i = 0; i < loop.size; i++) {
        memcpy(to + i * loop.to_step * size, from + i * loop.from_step * size, (size_t)size);
    }
}

static void copy_bytes(const char *from, char *to, pynn_loop loop, int64_t size)
{
    if (loop.from_step == 1 && loop.to_step == 1) {
        memcpy(to, from, (size_t)(loop.size * size));
    } else if (size == 1) {
        copy_spaced(from, to, loop, 1);
    } else if (size == 2) {
        copy_spaced(from, to, loop, 2);
    } else if (size == 4) {
        copy_spaced(from, to, loop, 4);
    } else {
        copy_spaced(from, to, loop, 8);
    }
}

/* A copy in progress, at the start of one pass through its innermost loop. */
typedef struct {
    const pynn_tensor *from;
    const pynn_tensor *to;
    int64_t from_index;
    int64_t to_index;
    int64_t element_size;
    float ratio;
} cursor;

static void copy_innermost(const cursor *at, pynn_loop loop)
{
    const pynn_tensor *from = at->from;
    const pynn_tensor *to = at->to;
    if (from->dtype == to->dtype && at->ratio == 0) {
        copy_bytes((const char *)from->data + at->from_index * at->element_size,
                   (char *)to->data + at->to_index * at->element_size, loop, at->element_size);
        return;
    }
    for (int64_t i = 0; i < loop.size; i++) {
        size_t source = (size_t)(at->from_index + i * loop.from_step);
        size_t target = (size_t)(at->to_index + i * loop.to_step);
        if (from->dtype != to->dtype) {
            pynn_store_real(to, target, pynn_load_real(from, source));
        } else {
            pynn_store_integer(to, target,
                               rescale(pynn_load_integer(from, source), at->ratio,
                                       pynn_zero_point(from, 0), pynn_zero_point(to, 0)));
        }
    }
}

static cursor start(const pynn_tensor *from, int64_t from_index, const pynn_tensor *to,
                    int64_t to_index)
{
    return (cursor){
        from, to, from_index, to_index, (int64_t)pynn_dtype_size(to->dtype), rescaling(from, to)};
}

void pynn_copy_run(const pynn_tensor *from, int64_t from_index, const pynn_tensor *to,
                   int64_t to_index, int32_t count)
{
    if (count > 0) {
        cursor at = start(from, from_index, to, to_index);
        copy_innermost(&at, (pynn_loop){count, 1, 1});
    }
}

void pynn_move(pynn_mover *mover, const pynn_tensor *from, const pynn_tensor *to,
               const pynn_walk *walk)
{
    for (int32_t level = 0; level < walk->depth; level++) {
        if (walk->loops[level].size == 0) {
            return;
        }
    }
    if (mover != NULL) {
        mover->take(mover, from, to, walk);
        return;
    }
    pynn_loop innermost = walk->depth > 0 ? walk->loops[walk->depth - 1] : (pynn_loop){1, 1, 1};
    cursor at = start(from, walk->from, to, walk->to);
    int32_t turns[PYNN_COUNT_OF(walk->loops)] = {0};
    int32_t level = 0;
    while (level >= 0) {
        copy_innermost(&at, innermost);
        for (level = walk->depth - 2; level >= 0; level--) {
            const pynn_loop *loop = &walk->loops[level];
            if (++turns[level] < loop->size) {
                at.from_index += loop->from_step;
                at.to_index += loop->to_step;
                break;
            }
            turns[level] = 0;
            at.from_index -= loop->from_step * (loop->size - 1);
            at.to_index -= loop->to_step * (loop->size - 1);
        }
    }
}

static void move_box(pynn_mover *mover, const pynn_tensor *from, const int32_t *from_origin,
                     const pynn_tensor *to, const int32_t *to_origin, const pynn_shape *box)
{
    int32_t from_strides[PYNN_MAX_RANK];
    int32_t to_strides[PYNN_MAX_RANK];
    pynn_shape_strides(&from->shape, from_strides);
    pynn_shape_strides(&to->shape, to_strides);
    pynn_walk walk = {0};
    for (int32_t axis = 0; axis < box->rank; axis++) {
        walk.from += (int64_t)from_origin[axis] * from_strides[axis];
        walk.to += (int64_t)to_origin[axis] * to_strides[axis];
        pynn_walk_add(&walk, box->dims[axis], from_strides[axis], to_strides[axis]);
    }
    pynn_move(mover, from, to, &walk);
}

static const int32_t corner[PYNN_MAX_RANK] = {0};

void pynn_move_into(pynn_mover *mover, const pynn_tensor *part, const pynn_tensor *whole,
                    const int32_t *origin)
{
    move_box(mover, part, corner, whole, origin, &part->shape);
}

void pynn_move_out_of(pynn_mover *mover, const pynn_tensor *whole, const int32_t *origin,
                      const pynn_tensor *part)
{
    move_box(mover, whole, origin, part, corner, &part->shape);
}

void pynn_move_zeros(pynn_mover *mover, const pynn_tensor *to)
{
    pynn_element element;
    pynn_tensor zero = pynn_scalar_like(to, &element);
    pynn_copy_everywhere(NULL, &zero);
    pynn_walk walk = {0};
    pynn_walk_add(&walk, pynn_elements(to), 0, 1);
    pynn_move(mover, &zero, to, &walk);
}

pynn_tensor pynn_scalar_like(const pynn_tensor *like, pynn_element *element)
{
    return (pynn_tensor){like->dtype, {0}, like->quantization, element};
}

void pynn_copy_everywhere(const pynn_tensor *value, const pynn_tensor *to)
{
    size_t total = pynn_tensor_bytes(to);
    if (total == 0) {
        return;
    }
    if (value != NULL) {
        pynn_copy_run(value, 0, to, 0, 1);
    } else if (pynn_is_quantized(to)) {
        pynn_store_integer(to, 0, pynn_zero_point(to, 0));
    } else {
        pynn_store_real(to, 0, 0);
    }
    for (size_t done = pynn_dtype_size(to->dtype); done < total; done *= 2) {
        memcpy((char *)to->data + done, to->data, done < total - done ? done : total - done);
    }
}
