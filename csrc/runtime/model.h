/* A compiled model from inside. */
#ifndef PYNN_RUNTIME_MODEL_H
#define PYNN_RUNTIME_MODEL_H

#include "compiler/plan/plan.h"
#include "runtime/spares.h"

/* A plan's tensors, bound to the memory of one call. */
typedef struct pynn_frame {
    struct pynn_frame *next;    /* among its plan's idle frames */
    struct pynn_frame *prequel; /* while it runs a sequel */
    pynn_model *model;
    struct pynn_cached_plan *cached;
    const pynn_plan *plan;
    int32_t subgraph;
    pynn_program program; /* the plan's, with data */
    unsigned char *arena; /* borrowed for the call; afterwards, where the tensors still point */
    pynn_region region;
    pynn_region scratch;
} pynn_frame;

struct pynn_model {
    pynn_prepared prepared;
    /* A list for each subgraph and one for all sequels, the latest first; under pynn_lock. */
    struct pynn_cached_plan **plans;
    pynn_spares spares;
    atomic_size_t state_bytes; /* of all its streams */
    pynn_port *inputs;
    pynn_port *outputs;
    int32_t input_count; /* both without those that are carried */
    int32_t output_count;
    bool takes_batches;
    pynn_stream *stream;
};

/* As pynn_model_compile, but weights are counted and not packed: the model describes itself, and
 * refuses to run. */
pynn_status pynn_model_preview(pynn_network *network, const pynn_options *options,
                               pynn_model **model, pynn_error *error);

/* The plan for these inputs' shapes, from the cache or newly made. It lasts until returned. */
pynn_status pynn_plan_borrow(pynn_model *model, int32_t subgraph, const pynn_tensor *inputs,
                             struct pynn_cached_plan **cached, const pynn_plan **plan,
                             pynn_error *error);
void pynn_plan_return(struct pynn_cached_plan *cached);

/* The same with a frame for it, which no other call has. */
pynn_status pynn_frame_borrow(pynn_model *model, int32_t subgraph, const pynn_tensor *inputs,
                              pynn_frame **frame, pynn_error *error);

/* And for the sequel of another frame's plan. */
pynn_status pynn_frame_borrow_sequel(const pynn_frame *prequel, const pynn_tensor *inputs,
                                     pynn_frame **frame, pynn_error *error);
void pynn_frame_return(pynn_frame *frame);

/* Frees the cached plans and the spare memory. Plans in use end when they are returned. */
void pynn_model_tidy(pynn_model *model);

/* The memory of the cached plans and their idle frames. */
size_t pynn_plans_bytes(pynn_model *model);

/* Whether the model's budget has `bytes` to spare, and pynn_spares_take. Both tidy the model before
 * they refuse. */
pynn_status pynn_model_find_room(pynn_model *model, size_t bytes, pynn_error *error);
void *pynn_model_take(pynn_model *model, size_t bytes, pynn_error *error);

/* One call of a model, on one thread. */
typedef struct {
    pynn_model *model;
    pynn_run_options options; /* with the stream that it has claimed, if the model has state */
    pynn_team team;
    int32_t depth;
    const pynn_room *rooms; /* of the carried states that have gaps */
    int32_t room_count;
    double profiled; /* the seconds of the steps that have been reported, and of reporting them */
} pynn_run;

/* Runs a subgraph. Outputs are as for pynn_model_run, except that those without data are allocated
 * in `results` unless that is NULL. */
pynn_status pynn_execute(pynn_run *run, int32_t subgraph, const pynn_tensor *inputs,
                         pynn_tensor *outputs, pynn_region *results, pynn_error *error);

/* The same in a frame that the caller has borrowed for these inputs. */
pynn_status pynn_execute_frame(pynn_run *run, pynn_frame *frame, const pynn_tensor *inputs,
                               pynn_tensor *outputs, pynn_region *results, pynn_error *error);

/* Gives `output` the description `info` and memory for it, or checks that it has both. */
pynn_status pynn_provide_output(pynn_model *model, int32_t index, const pynn_tensor *info,
                                pynn_tensor *output, pynn_region *results, pynn_error *error);

/* Runs one step of a frame's plan, and names the kernel that it used. */
pynn_status pynn_execute_step(pynn_run *run, pynn_frame *frame, const pynn_step *step,
                              const char **kernel, pynn_error *error);

/* Runs a step, and tells the caller's `on_step` of it. */
pynn_status pynn_profile_step(pynn_run *run, pynn_frame *frame, const pynn_step *step,
                              pynn_error *error);

/* Runs `batch` samples through a model that takes batches. All outputs have memory. */
pynn_status pynn_execute_batch(pynn_run *run, int32_t batch, const pynn_tensor *inputs,
                               const pynn_tensor *outputs, pynn_error *error);

/* For a model that carries state, with its stream claimed: the caller's inputs followed by the
 * states, whose data is not to be read; and a call. */
pynn_status pynn_carry_list_inputs(pynn_stream *stream, const pynn_tensor *inputs,
                                   const pynn_tensor **all, pynn_error *error);
pynn_status pynn_execute_carrying(pynn_run *run, const pynn_tensor *inputs, pynn_tensor *outputs,
                                  pynn_error *error);

/* pynn_model_plan for the next call on any stream of the model. */
pynn_status pynn_stream_plan(pynn_stream *stream, const pynn_tensor *inputs, pynn_tensor *outputs,
                             pynn_error *error);

#endif
