/* What a model holds, by the allocator's count: each weight once, and one arena. */
#include "base/buffer.h"
#include "base/os/pages.h"
#include "layers/list.h"
#include "layers/matrix/fully_connected.h"
#include "support/check.h"
#include "support/networks.h"

#include <stdlib.h>
#include <string.h>

enum { WIDTH = 1024, LAYERS = 4 };

static size_t held;

static void *allocate(size_t size)
{
    void *memory = pynn_heap_allocate(PYNN_ALIGNMENT + size);
    if (memory == NULL) {
        return NULL;
    }
    held += *(size_t *)memory = size;
    return (char *)memory + PYNN_ALIGNMENT;
}

static void release(void *memory)
{
    size_t *start = (size_t *)((char *)memory - PYNN_ALIGNMENT);
    held -= *start;
    pynn_heap_free(start);
}

static void check_reported(pynn_model *model, size_t grown)
{
    pynn_memory_use use = pynn_model_memory(model);
    size_t reported = use.constants + use.packed + use.arena;
    CHECK(reported >= grown - grown / 10 && reported <= grown + grown / 10, "%zu reported of %zu",
          reported, grown);
}

static void call(pynn_model *model, pynn_shape shape)
{
    pynn_tensor input = random_input(model, shape);
    pynn_free(run_model(model, &input).data);
    free(input.data);
}

/* Dense layers whose weights are in one file. Each matrix there serves `ties` of them. */
static pynn_network *dense_network(pynn_dtype dtype, int ties, size_t *file_size)
{
    static const float scale = 0.01F;
    static const int32_t zero = 0;
    pynn_tensor weights = {dtype, {2, {WIDTH, WIDTH}}};
    if (!pynn_dtype_in(dtype, PYNN_FLOATS)) {
        weights.quantization = (pynn_quantization){1, 0, &scale, &zero};
    }
    *file_size = LAYERS * pynn_tensor_bytes(&weights);
    void *bytes = memset(malloc(*file_size), 0x21, *file_size);
    pynn_error error;
    pynn_buffer *file;
    CHECK_OK(pynn_buffer_copy_file(bytes, *file_size, &file, &error));
    free(bytes);
    draft d = begin_network((pynn_shape){2, {PYNN_UNKNOWN, WIDTH}});
    for (int i = 0; i < LAYERS * ties; i++) {
        pynn_slot *slot;
        weights.data = (char *)pynn_buffer_data(file) + i % LAYERS * pynn_tensor_bytes(&weights);
        CHECK_OK(pynn_network_add_constant(d.network, "weights", &weights, file, &slot, &error));
        add_layer(&d, &pynn_type_fully_connected, NULL, slot);
    }
    pynn_buffer_release(file);
    return end_network(&d);
}

static void each_weight_is_held_once(const char *backend, pynn_dtype dtype)
{
    size_t size;
    pynn_network *network = dense_network(dtype, 2, &size);
    pynn_error error;
    pynn_model *models[2];
    for (int i = 0; i < 2; i++) {
        CHECK_OK(pynn_model_compile(network, &(pynn_options){1, backend}, &models[i], &error));
        call(models[i], (pynn_shape){2, {1, WIDTH}});
        call(models[i], (pynn_shape){2, {i == 0 ? 8 : 1, WIDTH}});
        CHECK(held <= size + size * 15 / 100, "%zu held for %zu of %s on %s", held, size,
              pynn_dtype_name(dtype), backend);
        check_reported(models[i], held);
    }
    pynn_model_destroy(models[0]);
    pynn_network_destroy(network);
    call(models[1], (pynn_shape){2, {2, WIDTH}});
    pynn_model_destroy(models[1]);
    CHECK(held == 0, "%zu leaked", held);
}

static void plans_share_an_arena_and_give_it_back(void)
{
    enum { SIDE = 128 };
    pynn_network *network = convolutional_network(1, PYNN_UNKNOWN);
    pynn_error error;
    pynn_model *model;
    CHECK_OK(pynn_model_compile(network, &(pynn_options){1}, &model, &error));
    call(model, (pynn_shape){4, {1, SIDE, SIDE, 16}});
    size_t one = held;
    for (int i = 1; i < 8; i++) {
        call(model, (pynn_shape){4, {1, SIDE + (i % 2 == 0 ? i : -i), SIDE, 16}});
    }
    CHECK(held < one + one / 2, "eight shapes hold %zu, and one %zu", held, one);
    check_reported(model, held);
    size_t arena = pynn_model_memory(model).arena;
    size_t eight = held;
    for (int i = 0; i < 4; i++) {
        call(model, (pynn_shape){4, {1, 8, 8, 16}});
    }
    CHECK(held < eight - arena / 10 * 9, "%zu held after small calls, of %zu", held, eight);
    pynn_model_destroy(model);
    pynn_network_destroy(network);
}

int main(void)
{
    pynn_set_allocator(&(pynn_allocator){allocate, release});
    for (size_t b = 0; pynn_backend_name(b + 1) != NULL; b++) {
        each_weight_is_held_once(pynn_backend_name(b), PYNN_FLOAT32);
    }
    plans_share_an_arena_and_give_it_back();
    CHECK(held == 0, "%zu leaked", held);
    return 0;
}
