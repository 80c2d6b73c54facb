/* Terms: sizes that are not numbers yet. A term is a whole number times up to four symbols, such as
 * 12 * batch * sequence. A symbol stands for one unknown dimension, and so is never negative. */
#ifndef PYNN_TENSOR_TERM_H
#define PYNN_TENSOR_TERM_H

#include "tensor/shape.h"

enum { PYNN_MAX_SYMBOLS = 4 };

/* Where the dimension first appears. Symbols are told apart by their addresses. */
typedef struct {
    pynn_slot *slot;
    int32_t axis;
} pynn_symbol;

/* A zeroed term says nothing: it equals no term, not even itself. */
typedef struct {
    bool known;
    int32_t symbol_count;
    int64_t factor;
    const pynn_symbol *symbols[PYNN_MAX_SYMBOLS]; /* in any order; one may repeat */
} pynn_term;

static inline pynn_term pynn_number_term(int64_t number)
{
    return (pynn_term){.known = true, .factor = number};
}

static inline bool pynn_is_number(pynn_term term)
{
    return term.known && term.symbol_count == 0;
}

static inline bool pynn_term_is(pynn_term term, int64_t number)
{
    return pynn_is_number(term) && term.factor == number;
}

/* Whether the two are equal whatever the symbols stand for. */
bool pynn_terms_equal(pynn_term a, pynn_term b);

/* Each says nothing if its result is no term. A quotient must leave no remainder. */
pynn_term pynn_term_sum(pynn_term a, pynn_term b);
pynn_term pynn_term_product(pynn_term a, pynn_term b);
pynn_term pynn_term_quotient(pynn_term a, pynn_term b);

/* The size that two sizes broadcast to. Nothing if that depends on which of them is 1. */
pynn_term pynn_term_broadcast(pynn_term a, pynn_term b);

#endif
