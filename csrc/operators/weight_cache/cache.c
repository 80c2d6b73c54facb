/* Finding, making and releasing packed weights. */
#include "base/buffer.h"
#include "base/integers.h"
#include "base/os/lock.h"
#include "graph/network.h"
#include "operators/weight_cache.h"
#include "operators/weight_cache/key.h"

typedef struct {
    pynn_packer *packer;
    uint32_t variant;
    size_t bytes;
} recipe;

/* One constant, packed in one way. It lasts while any model uses it, and so does the constant. */
typedef struct packed_form {
    struct packed_form *next; /* in its bucket */
    pynn_packing_key key;
    recipe recipe;
    struct pynn_packed_use *holders; /* one use for each model */
    pynn_slab *slab;
    void *data;
} packed_form;

typedef struct pynn_packed_use {
    struct pynn_packed_use *next_of_layer;
    struct pynn_packed_use *next_of_cache;
    struct pynn_packed_use *next_holder;
    const pynn_weight_cache *holder; /* NULL unless it is its model's first use of the form */
    packed_form *form;
} packed_use;

/* Every form in the process. The lists, and those of each form, are under pynn_lock. */
static packed_form *buckets[4096];

static packed_form **bucket_of(const packed_form *form)
{
    return &buckets[form->key.digest[0] % PYNN_COUNT_OF(buckets)];
}

static bool same_recipe(recipe a, recipe b)
{
    return a.packer == b.packer && a.variant == b.variant && a.bytes == b.bytes;
}

static bool same_form(const packed_form *a, const packed_form *b)
{
    return a->key.weights == b->key.weights && a->key.digest[0] == b->key.digest[0] &&
           a->key.digest[1] == b->key.digest[1] && same_recipe(a->recipe, b->recipe);
}

static const packed_form *find_used(const pynn_packed_uses *uses, recipe wanted)
{
    pynn_lock();
    const packed_use *use = *uses;
    pynn_unlock();
    while (use != NULL && !same_recipe(use->form->recipe, wanted)) {
        use = use->next_of_layer;
    }
    return use != NULL ? use->form : NULL;
}

typedef enum {
    IF_HELD,   /* by this model */
    IF_PACKED, /* by any */
    OR_PUBLISH,
} sharing;

/* Points `use` at the form that equals `wanted`, if there is one. */
static bool share(const pynn_weight_cache *cache, packed_form *wanted, sharing when,
                  packed_use *use)
{
    pynn_lock();
    packed_form *form = *bucket_of(wanted);
    while (form != NULL && !same_form(form, wanted)) {
        form = form->next;
    }
    if (form == NULL && when == OR_PUBLISH) {
        form = wanted;
        form->next = *bucket_of(form);
        *bucket_of(form) = form;
    }
    const packed_use *held = form != NULL ? form->holders : NULL;
    while (held != NULL && held->holder != cache) {
        held = held->next_holder;
    }
    *use = (packed_use){.form = held != NULL || when != IF_HELD ? form : NULL};
    if (use->form != NULL && held == NULL) {
        use->holder = cache;
        use->next_holder = form->holders;
        form->holders = use;
    }
    pynn_unlock();
    return use->form != NULL;
}

static void destroy_form(packed_form *form)
{
    pynn_slab_release(form->slab);
    pynn_free(form);
}

static void release_use(packed_use *use)
{
    packed_form *form = use->form;
    bool last = false;
    if (use->holder != NULL) {
        pynn_lock();
        packed_use **holder = &form->holders;
        while (*holder != use) {
            holder = &(*holder)->next_holder;
        }
        *holder = use->next_holder;
        last = form->holders == NULL;
        for (packed_form **link = bucket_of(form); last && *link != NULL; link = &(*link)->next) {
            if (*link == form) {
                *link = form->next;
                break;
            }
        }
        pynn_unlock();
    }
    if (last) {
        destroy_form(form);
    }
    pynn_free(use);
}

static void release_original(pynn_weight_cache *cache, pynn_buffer *buffer,
                             const pynn_tensor *tensor)
{
    if (buffer != NULL && tensor->data != NULL) {
        pynn_budget_refund(cache->budget, cache->spills ? pynn_buffer_spill(buffer) : 0);
        pynn_buffer_page_out(buffer, tensor->data, pynn_tensor_bytes(tensor));
    }
}

/* The layer's constants have been packed, and need no memory of their own any more. */
static void release_originals(pynn_weight_cache *cache, const pynn_layer *layer)
{
    for (int32_t i = 0; i < layer->node.input_count; i++) {
        const pynn_slot *source = layer->inputs[i].source;
        if (source == NULL) {
            continue;
        }
        release_original(cache, source->layer->buffer, &source->tensor);
        const pynn_blocks *blocks = pynn_tensor_blocks(&source->tensor);
        if (blocks != NULL) {
            release_original(cache, source->layer->block_buffers[0], &blocks->scales);
            release_original(cache, source->layer->block_buffers[1], &blocks->zero_points);
        }
    }
}

/* If another thread has packed the same meanwhile, `use` gets that one's. */
static pynn_status pack(pynn_weight_cache *cache, const packed_form *wanted, const void *argument,
                        packed_use *use, pynn_error *error)
{
    size_t bytes = wanted->recipe.bytes;
    packed_form *form = pynn_alloc(1, sizeof *form, error);
    PYNN_TRY_POINTER(form, error);
    *form = *wanted;
    form->data =
        cache->only_counts ? form : pynn_slabs_take(&cache->slabs, bytes, &form->slab, error);
    if (form->data == NULL) {
        pynn_free(form);
        return pynn_failure(error);
    }
    if (!cache->only_counts) {
        form->recipe.packer(argument, form->data);
    }
    share(cache, form, OR_PUBLISH, use);
    if (use->form != form) {
        destroy_form(form);
    }
    return PYNN_OK;
}

/* Paying comes first, since a use cannot be withdrawn once another layer may have found it. */
static pynn_status obtain(const pynn_offer *offer, recipe how, const void *argument,
                          packed_use *use, pynn_error *error)
{
    pynn_weight_cache *cache = offer->cache;
    packed_form wanted = {.key = pynn_packing_key_of(offer), .recipe = how};
    /* Forms that were only counted are of no use to any other model. */
    wanted.key.digest[1] ^= cache->only_counts ? (uintptr_t)cache : 0;
    if (share(cache, &wanted, IF_HELD, use)) {
        return PYNN_OK;
    }
    PYNN_TRY(pynn_budget_charge(cache->budget, how.bytes, error));
    pynn_status status = share(cache, &wanted, IF_PACKED, use)
                             ? PYNN_OK
                             : pack(cache, &wanted, argument, use, error);
    if (status == PYNN_OK && use->holder != NULL) {
        atomic_fetch_add(&cache->bytes, how.bytes);
    } else {
        pynn_budget_refund(cache->budget, how.bytes);
    }
    return status;
}

static const packed_form *add_use(const pynn_offer *offer, recipe how, const void *argument,
                                  pynn_error *error)
{
    packed_use *use = pynn_alloc(1, sizeof *use, error);
    if (use == NULL || obtain(offer, how, argument, use, error) != PYNN_OK) {
        pynn_free(use);
        return NULL;
    }
    pynn_lock();
    use->next_of_cache = offer->cache->uses;
    offer->cache->uses = use;
    use->next_of_layer = offer->packed[offer->first_node];
    offer->packed[offer->first_node] = use;
    pynn_unlock();
    release_originals(offer->cache, offer->layers[offer->first_node]);
    return use->form;
}

const void *pynn_offer_pack(const pynn_offer *offer, uint32_t variant, size_t bytes,
                            pynn_packer *packer, const void *argument, pynn_error *error)
{
    if ((offer->cacheable & 1) == 0) {
        void *packed =
            pynn_region_reserve(offer->region, pynn_size_add(bytes, PYNN_ALIGNMENT), 1, error);
        if (packed != NULL && !offer->cache->only_counts) {
            packer(argument, packed);
        }
        return packed;
    }
    recipe how = {packer, variant, bytes};
    const packed_form *form = find_used(&offer->packed[offer->first_node], how);
    form = form != NULL ? form : add_use(offer, how, argument, error);
    return form != NULL ? form->data : NULL;
}

void pynn_weight_cache_clear(pynn_weight_cache *cache)
{
    while (cache->uses != NULL) {
        packed_use *use = cache->uses;
        cache->uses = use->next_of_cache;
        release_use(use);
    }
    pynn_slabs_close(&cache->slabs);
}
