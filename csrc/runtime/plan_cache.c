/* Recent plans, and the idle frames of each. */
#include "base/os/lock.h"
#include "runtime/model.h"

enum { PLANS_KEPT = 8, SEQUELS_KEPT = 32, LARGEST_KEPT_SCRATCH = 1 << 20 };

/* All but `plan` is under pynn_lock. */
typedef struct pynn_cached_plan {
    struct pynn_cached_plan *next;
    struct pynn_cached_plan *prequel;
    struct pynn_cached_plan *precedent; /* if the plan follows one, which a sequel never does */
    int32_t references;                 /* the cache's, and one per borrower, sequel and follower */
    pynn_frame *idle;
    pynn_plan plan;
} cached_plan;

/* A plan that is asked for. */
typedef struct {
    pynn_model *model;
    int32_t subgraph;
    cached_plan *prequel; /* NULL unless it is a sequel */
    const pynn_tensor *inputs;
} request;

static cached_plan **list_for(request r)
{
    size_t sequels = r.model->prepared.network->subgraph_count;
    return &r.model->plans[r.prequel != NULL ? sequels : (size_t)r.subgraph];
}

static void destroy_frame(pynn_frame *frame)
{
    pynn_region_release(&frame->scratch);
    pynn_region_release(&frame->region);
    pynn_free(frame);
}

static void destroy_plan(cached_plan *cached)
{
    while (cached->idle != NULL) {
        pynn_frame *frame = cached->idle;
        cached->idle = frame->next;
        destroy_frame(frame);
    }
    pynn_region_release(&cached->plan.region);
    pynn_free(cached);
}

/* `frame`, unless it is NULL, goes back to the plan first. */
static void release(cached_plan *cached, pynn_frame *frame)
{
    for (; cached != NULL; frame = NULL) {
        pynn_lock();
        if (frame != NULL) {
            frame->next = cached->idle;
            cached->idle = frame;
        }
        bool last = --cached->references == 0;
        pynn_unlock();
        if (!last) {
            return;
        }
        cached_plan *needed = cached->prequel != NULL ? cached->prequel : cached->precedent;
        destroy_plan(cached);
        cached = needed;
    }
}

/* Drops a list's plans after the first `kept`. */
static void truncate_list(cached_plan **list, int32_t kept)
{
    pynn_lock();
    for (; *list != NULL && kept > 0; kept--) {
        list = &(*list)->next;
    }
    cached_plan *dropped = *list;
    *list = NULL;
    pynn_unlock();
    while (dropped != NULL) {
        cached_plan *next = dropped->next;
        release(dropped, NULL);
        dropped = next;
    }
}

void pynn_model_tidy(pynn_model *model)
{
    for (size_t i = 0; model->plans != NULL && i <= model->prepared.network->subgraph_count; i++) {
        truncate_list(&model->plans[i], 0);
    }
    pynn_spares_clear(&model->spares);
}

pynn_status pynn_model_find_room(pynn_model *model, size_t bytes, pynn_error *error)
{
    pynn_budget *budget = &model->prepared.budget;
    if (bytes <= budget->limit - atomic_load(&budget->used)) {
        return PYNN_OK;
    }
    pynn_model_tidy(model);
    PYNN_TRY(pynn_budget_charge(budget, bytes, error));
    pynn_budget_refund(budget, bytes);
    return PYNN_OK;
}

void *pynn_model_take(pynn_model *model, size_t bytes, pynn_error *error)
{
    void *memory = pynn_spares_take(&model->spares, bytes, error);
    if (memory == NULL && error->status == PYNN_ERROR_LIMIT) {
        pynn_model_tidy(model);
        memory = pynn_spares_take(&model->spares, bytes, error);
    }
    return memory;
}

/* Under pynn_lock. */
static void move_to_front(cached_plan **list, cached_plan **link)
{
    cached_plan *cached = *link;
    *link = cached->next;
    cached->next = *list;
    *list = cached;
}

/* Borrows a cached plan and moves it to the front. With `frame`, takes an idle one too. */
static cached_plan *find(request r, pynn_frame **frame)
{
    cached_plan **list = list_for(r);
    pynn_lock();
    cached_plan **link = list;
    while (*link != NULL &&
           ((*link)->prequel != r.prequel || !pynn_plan_suits(&(*link)->plan, r.inputs))) {
        link = &(*link)->next;
    }
    cached_plan *cached = *link;
    if (cached != NULL) {
        move_to_front(list, link);
        cached->references++;
        if (frame != NULL && cached->idle != NULL) {
            *frame = cached->idle;
            cached->idle = cached->idle->next;
        }
    }
    pynn_unlock();
    return cached;
}

/* The latest plan that follows no other, so that followers form no chains; or NULL. */
static cached_plan *borrow_precedent(request r)
{
    pynn_lock();
    cached_plan *cached = r.prequel == NULL ? *list_for(r) : NULL;
    while (cached != NULL && cached->precedent != NULL) {
        cached = cached->next;
    }
    if (cached != NULL) {
        cached->references++;
    }
    pynn_unlock();
    return cached;
}

/* To be followed counts as a use, so a precedent stays in the cache while it serves. */
static void insert(request r, cached_plan *cached)
{
    cached_plan **list = list_for(r);
    pynn_lock();
    cached->prequel = r.prequel;
    if (r.prequel != NULL) {
        r.prequel->references++;
    }
    for (cached_plan **link = list; *link != NULL; link = &(*link)->next) {
        if (*link == cached->precedent) {
            move_to_front(list, link);
            break;
        }
    }
    cached->references++;
    cached->next = *list;
    *list = cached;
    pynn_unlock();
    truncate_list(list, r.prequel != NULL ? SEQUELS_KEPT : PLANS_KEPT);
}

static pynn_status add(request r, cached_plan **added, pynn_error *error)
{
    cached_plan *cached = pynn_alloc_zeroed(1, sizeof *cached, error);
    PYNN_TRY_POINTER(cached, error);
    cached->references = 1;
    cached->precedent = borrow_precedent(r);
    pynn_prepared *prepared = &r.model->prepared;
    const pynn_program *program =
        r.prequel != NULL ? &r.prequel->plan.sequel : &prepared->units[r.subgraph].program;
    const pynn_plan *precedent = cached->precedent != NULL ? &cached->precedent->plan : NULL;
    if (pynn_plan_build(prepared, r.subgraph, program, r.inputs, precedent, &cached->plan, error) !=
        PYNN_OK) {
        release(cached, NULL);
        return pynn_failure(error);
    }
    if (!cached->plan.follows) {
        release(cached->precedent, NULL);
        cached->precedent = NULL;
    }
    insert(r, cached);
    *added = cached;
    return PYNN_OK;
}

/* Memory that only the cache holds is no reason to fail, so a refusal empties it and retries. */
static pynn_status obtain(request r, cached_plan **cached, pynn_frame **frame, pynn_error *error)
{
    *cached = find(r, frame);
    pynn_status status = *cached != NULL ? PYNN_OK : add(r, cached, error);
    if (status == PYNN_ERROR_LIMIT) {
        pynn_model_tidy(r.model);
        status = add(r, cached, error);
    }
    return status;
}

pynn_status pynn_plan_borrow(pynn_model *model, int32_t subgraph, const pynn_tensor *inputs,
                             cached_plan **cached, const pynn_plan **plan, pynn_error *error)
{
    PYNN_TRY(obtain((request){model, subgraph, NULL, inputs}, cached, NULL, error));
    *plan = &(*cached)->plan;
    return PYNN_OK;
}

void pynn_plan_return(cached_plan *cached)
{
    release(cached, NULL);
}

static pynn_status furnish(pynn_frame *frame, pynn_error *error)
{
    pynn_region_release(&frame->region);
    return pynn_program_copy(&frame->plan->program, &frame->region, &frame->program, error);
}

static pynn_status create_frame(pynn_model *model, int32_t subgraph, cached_plan *cached,
                                pynn_frame **created, pynn_error *error)
{
    pynn_frame *frame = pynn_alloc(1, sizeof *frame, error);
    PYNN_TRY_POINTER(frame, error);
    pynn_region empty = {.budget = &model->prepared.budget};
    *frame = (pynn_frame){.model = model,
                          .cached = cached,
                          .plan = &cached->plan,
                          .subgraph = subgraph,
                          .region = empty,
                          .scratch = empty};
    pynn_status status = furnish(frame, error);
    if (status == PYNN_ERROR_LIMIT) {
        pynn_model_tidy(model);
        status = furnish(frame, error);
    }
    if (status != PYNN_OK) {
        destroy_frame(frame);
        return status;
    }
    *created = frame;
    return PYNN_OK;
}

static void bind_arena(pynn_frame *frame, unsigned char *arena)
{
    const pynn_plan *plan = frame->plan;
    pynn_poison(arena, plan->arena_bytes);
    for (int32_t t = 0; arena != frame->arena && t < plan->program.tensor_count; t++) {
        if (plan->places[t].location == PYNN_IN_ARENA) {
            frame->program.tensors[t].data = arena + plan->places[t].offset;
        }
    }
    frame->arena = arena;
}

static pynn_status borrow(request r, pynn_frame **frame, pynn_error *error)
{
    cached_plan *cached;
    *frame = NULL;
    PYNN_TRY(obtain(r, &cached, frame, error));
    unsigned char *arena = NULL;
    if (*frame != NULL || create_frame(r.model, r.subgraph, cached, frame, error) == PYNN_OK) {
        arena = pynn_model_take(r.model, cached->plan.arena_bytes, error);
    }
    if (arena == NULL) {
        release(cached, *frame);
        return pynn_failure(error);
    }
    bind_arena(*frame, arena);
    return PYNN_OK;
}

pynn_status pynn_frame_borrow(pynn_model *model, int32_t subgraph, const pynn_tensor *inputs,
                              pynn_frame **frame, pynn_error *error)
{
    return borrow((request){model, subgraph, NULL, inputs}, frame, error);
}

pynn_status pynn_frame_borrow_sequel(const pynn_frame *prequel, const pynn_tensor *inputs,
                                     pynn_frame **frame, pynn_error *error)
{
    return borrow((request){prequel->model, prequel->subgraph, prequel->cached, inputs}, frame,
                  error);
}

void pynn_frame_return(pynn_frame *frame)
{
    if (frame->scratch.bytes > LARGEST_KEPT_SCRATCH) {
        pynn_region_release(&frame->scratch);
    }
    pynn_spares_give(&frame->model->spares, frame->arena);
    release(frame->cached, frame);
}

size_t pynn_plans_bytes(pynn_model *model)
{
    size_t bytes = 0;
    pynn_lock();
    for (size_t i = 0; i <= model->prepared.network->subgraph_count; i++) {
        for (const cached_plan *cached = model->plans[i]; cached != NULL; cached = cached->next) {
            bytes += cached->plan.region.bytes;
            for (const pynn_frame *frame = cached->idle; frame != NULL; frame = frame->next) {
                bytes += frame->region.bytes + frame->scratch.bytes;
            }
        }
    }
    pynn_unlock();
    return bytes;
}
