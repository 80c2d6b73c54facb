/* Winograd's transforms along one axis, for floats and for integers. The file that includes this
 * defines the types `input_vector` and `output_vector`, and for both of them:
 *
 *     ADD_MULTIPLE(v, factor, other)       v + factor * other */
#ifndef PYNN_KERNELS_GENERIC_MATRIX_WINOGRAD_LINES_H
#define PYNN_KERNELS_GENERIC_MATRIX_WINOGRAD_LINES_H

enum { MOST_POINTS = 6 };

VECTOR_INLINE void inputs_to_points(int size, const input_vector d[MOST_POINTS],
                                    input_vector p[MOST_POINTS])
{
    if (size == 2) {
        p[0] = d[0] - d[2];
        p[1] = d[1] + d[2];
        p[2] = d[2] - d[1];
        p[3] = d[3] - d[1];
        return;
    }
    input_vector even_at_1 = ADD_MULTIPLE(d[4], -4, d[2]);
    input_vector odd_at_1 = ADD_MULTIPLE(d[3], -4, d[1]);
    input_vector even_at_2 = d[4] - d[2];
    input_vector odd_at_2 = d[3] - d[1];
    p[0] = ADD_MULTIPLE(even_at_2, 4, d[0] - d[2]);
    p[1] = even_at_1 + odd_at_1;
    p[2] = even_at_1 - odd_at_1;
    p[3] = ADD_MULTIPLE(even_at_2, 2, odd_at_2);
    p[4] = ADD_MULTIPLE(even_at_2, -2, odd_at_2);
    p[5] = ADD_MULTIPLE(d[5] - d[3], -4, odd_at_2);
}

VECTOR_INLINE void points_to_outputs(int size, const output_vector p[MOST_POINTS],
                                     output_vector y[MOST_POINTS])
{
    output_vector even_at_1 = p[1] + p[2];
    output_vector odd_at_1 = p[1] - p[2];
    if (size == 2) {
        y[0] = p[0] + even_at_1;
        y[1] = odd_at_1 + p[3];
        return;
    }
    output_vector even_at_2 = p[3] + p[4];
    output_vector odd_at_2 = p[3] - p[4];
    y[0] = p[0] + even_at_1 + even_at_2;
    y[1] = ADD_MULTIPLE(odd_at_1, 2, odd_at_2);
    y[2] = ADD_MULTIPLE(even_at_1, 4, even_at_2);
    y[3] = ADD_MULTIPLE(ADD_MULTIPLE(odd_at_1, 8, odd_at_2), 4, p[5]);
}

#endif
