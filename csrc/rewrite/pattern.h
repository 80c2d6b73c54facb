/* Patterns: small trees that describe a layer and those that feed it. rules/fuse_gelu.c shows how
 * they read, and formulas.h has short names for arithmetic. */
#ifndef PYNN_REWRITE_PATTERN_H
#define PYNN_REWRITE_PATTERN_H

#include "graph/network.h"
#include "layers/list.h"

enum { PYNN_MAX_PATTERN_INPUTS = 4, PYNN_MAX_CAPTURES = 24, PYNN_MAX_MATCHED = 64 };

/* A pattern stands for a slot. Build one from the macros below, inside PYNN_PATTERN(...). */

/* Any slot, any constant, or a constant of one element. The match keeps it as `slots[name]`, where
 * `name` is a small number. A name that occurs twice must stand for one slot. */
#define PYNN_ANY(name) PYNN_LEAF(ANY, .capture = (name) + 1)
#define PYNN_CONSTANT(name) PYNN_LEAF(CONSTANT, .capture = (name) + 1)
#define PYNN_SCALAR(name) PYNN_LEAF(SCALAR, .capture = (name) + 1)

/* Any slot, without a name. */
#define PYNN_ANYTHING PYNN_LEAF(ANY, .capture = 0)

/* A constant of one element with this value, as closely as exporters round it. */
#define PYNN_NUMBER(real) PYNN_LEAF(NUMBER, .number = (real))

/* An output of a layer, or of a special case of it, with patterns for up to four of its first
 * inputs: PYNN_OP(softmax, PYNN_ANY(X)). Commutative inputs match in either order. A layer that
 * clamps its result does not match. */
#define PYNN_OP(name, ...) PYNN_BRANCH(LAYER, (.type = &pynn_type_##name), __VA_ARGS__)

/* The same, where an enum or int32_t member of the descriptor has this value. */
#define PYNN_OP_WITH(name, which, choice, ...)                                                     \
    PYNN_BRANCH(LAYER, (.type = &pynn_type_##name, .member = (which), .value = (choice)),          \
                __VA_ARGS__)

/* The layer that `pattern` describes if it is there, and otherwise what describes its first input.
 */
#define PYNN_MAYBE(pattern) PYNN_BRANCH(MAYBE, (.capture = 0), pattern)

/* The first of up to four patterns with which the whole matches. */
#define PYNN_EITHER(...) PYNN_BRANCH(EITHER, (.capture = 0), __VA_ARGS__)

/* What matches `pattern`, kept as `slots[name]`. */
#define PYNN_NAMED(name, pattern) PYNN_BRANCH(EITHER, (.capture = (name) + 1), pattern)

/* What matches `pattern`, if a function of the slot holds. */
#define PYNN_WHERE(test, pattern) PYNN_BRANCH(EITHER, (.where = (test)), pattern)

/* What matches `pattern`, whoever else uses it and what feeds it. Any other layer below the root
 * must feed nothing outside the match, since it would then be computed twice. */
#define PYNN_SHARED(pattern) PYNN_BRANCH(EITHER, (.shared = true), pattern)

/* ---- How patterns are stored ----
 *
 * A tree is one array: a node, and then each of its subtrees. The macros pass (size, nodes...) to
 * one another. Nested initializers would be simpler, but take clang-tidy exponential time. */

typedef enum {
    PYNN_PATTERN_ANY,
    PYNN_PATTERN_CONSTANT,
    PYNN_PATTERN_SCALAR,
    PYNN_PATTERN_NUMBER,
    PYNN_PATTERN_LAYER,
    PYNN_PATTERN_MAYBE,
    PYNN_PATTERN_EITHER,
} pynn_pattern_kind;

typedef struct {
    pynn_pattern_kind kind;
    int32_t size; /* in nodes, of the tree that starts here */
    const pynn_layer_type *type;
    bool (*where)(const pynn_slot *slot);
    double number;
    int32_t value;
    pynn_member member;
    uint8_t capture; /* 1 + where the match keeps the slot; 0 for nowhere */
    bool shared;
} pynn_pattern;

// NOLINTBEGIN(bugprone-macro-parentheses)
#define PYNN_PATTERN(tree) ((const pynn_pattern[]){PYNN_TREE_NODES tree})

#define PYNN_TREE_SIZE(size, ...) size
#define PYNN_TREE_NODES(size, ...) __VA_ARGS__
#define PYNN_UNWRAP(...) __VA_ARGS__
#define PYNN_LEAF(kind, ...) (1, {PYNN_PATTERN_##kind, 1, __VA_ARGS__}, )
#define PYNN_BRANCH(kind, members, ...)                                                            \
    PYNN_BRANCH_OF_4(PYNN_PATTERN_##kind, members, __VA_ARGS__, (0, ), (0, ), (0, ), (0, ))
#define PYNN_SIZE_OF_4(a, b, c, d)                                                                 \
    (1 + PYNN_TREE_SIZE a + PYNN_TREE_SIZE b + PYNN_TREE_SIZE c + PYNN_TREE_SIZE d)
#define PYNN_BRANCH_OF_4(kind, members, a, b, c, d, ...)                                           \
    (PYNN_SIZE_OF_4(a, b, c, d), {kind, PYNN_SIZE_OF_4(a, b, c, d), PYNN_UNWRAP members},          \
     PYNN_TREE_NODES a PYNN_TREE_NODES b PYNN_TREE_NODES c PYNN_TREE_NODES d)
// NOLINTEND(bugprone-macro-parentheses)

/* ---- Matching ---- */

typedef struct pynn_rewriter pynn_rewriter;

typedef struct {
    pynn_rewriter *rewriter;
    pynn_layer *root;
    pynn_slot *slots[PYNN_MAX_CAPTURES]; /* NULL for a name that took no part */

    /* The layers that matched, from the root up, and whether each may have other users. */
    pynn_layer *layers[PYNN_MAX_MATCHED];
    bool shared[PYNN_MAX_MATCHED];
    int32_t layer_count;
} pynn_match;

typedef bool pynn_condition(const pynn_match *match);

/* Whether output 0 of `match->root` matches in some way for which `when` (NULL: always) holds. The
 * results of all matched layers must have one of `dtypes` (0: any). Fills the rest of `match`. */
bool pynn_pattern_matches(const pynn_pattern *pattern, pynn_dtypes dtypes, pynn_condition *when,
                          pynn_match *match);

#endif
