#include "tensor/term.h"

static const pynn_term nothing = {0};

/* Takes the symbols of `b` out of `a`. False if it lacks one. */
static bool cancel(pynn_term *a, pynn_term b)
{
    for (int32_t i = 0; i < b.symbol_count; i++) {
        int32_t at = 0;
        while (at < a->symbol_count && a->symbols[at] != b.symbols[i]) {
            at++;
        }
        if (at == a->symbol_count) {
            return false;
        }
        a->symbols[at] = a->symbols[--a->symbol_count];
    }
    return true;
}

static bool have_same_symbols(pynn_term a, pynn_term b)
{
    return a.known && b.known && cancel(&a, b) && a.symbol_count == 0;
}

bool pynn_terms_equal(pynn_term a, pynn_term b)
{
    return a.factor == b.factor && have_same_symbols(a, b);
}

pynn_term pynn_term_sum(pynn_term a, pynn_term b)
{
    if (pynn_term_is(a, 0) || pynn_term_is(b, 0)) {
        return pynn_term_is(a, 0) ? b : a;
    }
    if (!have_same_symbols(a, b) || __builtin_add_overflow(a.factor, b.factor, &a.factor)) {
        return nothing;
    }
    return a.factor == 0 ? pynn_number_term(0) : a;
}

pynn_term pynn_term_product(pynn_term a, pynn_term b)
{
    if (!a.known || !b.known || a.symbol_count + b.symbol_count > PYNN_MAX_SYMBOLS ||
        __builtin_mul_overflow(a.factor, b.factor, &a.factor)) {
        return nothing;
    }
    for (int32_t i = 0; i < b.symbol_count; i++) {
        a.symbols[a.symbol_count++] = b.symbols[i];
    }
    return a.factor == 0 ? pynn_number_term(0) : a;
}

pynn_term pynn_term_quotient(pynn_term a, pynn_term b)
{
    if (!a.known || !b.known || b.factor <= 0 || a.factor % b.factor != 0 || !cancel(&a, b)) {
        return nothing;
    }
    a.factor /= b.factor;
    return a;
}

pynn_term pynn_term_broadcast(pynn_term a, pynn_term b)
{
    if (pynn_term_is(a, 1) || pynn_term_is(b, 1)) {
        return pynn_term_is(a, 1) ? b : a;
    }
    if (pynn_is_number(a) || pynn_is_number(b)) {
        return pynn_is_number(a) ? a : b;
    }
    return pynn_terms_equal(a, b) ? a : nothing;
}
