/* The operators that read an image at computed positions, or choose among boxes. */
#include "formats/onnx/compose.h"
#include "layers/detection/detection.h"
#include "layers/spatial/grid_sample.h"

#include <math.h>

static void map_grid_sample(pynn_onnx_op *op)
{
    static const char *const older_modes[] = {"bilinear", "nearest", "bicubic", NULL};
    pynn_grid_sample d = {
        pynn_onnx_choice(op, "mode", op->opset < 20 ? older_modes : pynn_sampling_names,
                         PYNN_SAMPLE_LINEAR),
        pynn_onnx_choice(op, "padding_mode", pynn_outside_rule_names, PYNN_OUTSIDE_ZEROS),
        pynn_onnx_flag(op, "align_corners", false),
    };
    pynn_onnx_emit(op, &pynn_type_grid_sample, &d);
}

/* The coordinates of `size` elements between -1 and 1, which lie at the outer centres or edges. */
static pynn_slot *coordinates(pynn_onnx_op *op, pynn_slot *size, bool align_corners)
{
    pynn_slot *one = pynn_onnx_scalar(op, size, 1);
    pynn_slot *last = pynn_onnx_sub(op, size, one);
    pynn_slot *doubled = pynn_onnx_layer(
        op, &pynn_type_range, NULL,
        PYNN_FROM(pynn_onnx_unary(op, PYNN_UNARY_NEG, last), size, pynn_onnx_scalar(op, size, 2)));
    return pynn_onnx_div(
        op, doubled, align_corners ? pynn_onnx_binary(op, PYNN_BINARY_MAXIMUM, last, one) : size);
}

/* Each column of theta is multiplied by the coordinates along its axis. The last is added. */
static void map_affine_grid(pynn_onnx_op *op)
{
    pynn_slot *theta = pynn_onnx_input(op, 0);
    const pynn_tensor *info = pynn_onnx_info(op, theta);
    int32_t axes = info->shape.rank == 3 ? info->shape.dims[1] : PYNN_UNKNOWN;
    if (axes != 2 && axes != 3) {
        pynn_onnx_refuse(op, "theta has the shape %s, expected (N, 2, 3) or (N, 3, 4)",
                         pynn_shape_text(&info->shape).text);
        return;
    }
    pynn_slot *sizes = pynn_onnx_cast(op, pynn_onnx_input(op, 1), info->dtype);
    bool align_corners = pynn_onnx_flag(op, "align_corners", false);
    for (int32_t i = 0; i < axes; i++) {
        theta = pynn_onnx_unsqueeze(op, theta, 1);
    }
    pynn_slot *grid = pynn_onnx_gather(op, theta, pynn_onnx_integer(op, axes), -1);
    for (int32_t column = 0; column < axes; column++) {
        pynn_slot *along = coordinates(
            op, pynn_onnx_gather(op, sizes, pynn_onnx_integer(op, axes + 1 - column), 0),
            align_corners);
        for (int32_t i = 0; i <= column; i++) {
            along = pynn_onnx_unsqueeze(op, along, -1);
        }
        grid = pynn_onnx_add(
            op, grid,
            pynn_onnx_mul(op, along,
                          pynn_onnx_gather(op, theta, pynn_onnx_integer(op, column), -1)));
    }
    pynn_onnx_output(op, 0, grid);
}

static void map_roi_align(pynn_onnx_op *op)
{
    static const char *const modes[] = {"avg", "max", NULL};
    static const char *const rules[] = {"output_half_pixel", "half_pixel", NULL};
    pynn_roi_align d = {
        {pynn_onnx_int(op, "output_height", 1), pynn_onnx_int(op, "output_width", 1)},
        pynn_onnx_choice(op, "mode", modes, PYNN_ROI_AVERAGE),
        pynn_onnx_float(op, "spatial_scale", 1),
        pynn_onnx_int(op, "sampling_ratio", 0),
        pynn_onnx_choice(op, "coordinate_transformation_mode", rules, op->opset >= 16),
    };
    pynn_onnx_emit(op, &pynn_type_roi_align, &d);
}

/* A region's row starts with the number of its sample. */
static void map_max_roi_pool(pynn_onnx_op *op)
{
    pynn_onnx_require(op, "pooled_shape");
    pynn_ints size = pynn_onnx_ints(op, "pooled_shape");
    if (size.count != 2) {
        pynn_onnx_invalid(op, "pooled_shape has %d value(s), expected 2", size.count);
        return;
    }
    pynn_roi_align d = {{size.values[0], size.values[1]},
                        PYNN_ROI_MAX_PIXEL,
                        pynn_onnx_float(op, "spatial_scale", 1)};
    pynn_slot *x = pynn_onnx_input(op, 0);
    pynn_slot *rows = pynn_onnx_input(op, 1);
    pynn_slot *regions = pynn_onnx_gather(op, rows, pynn_onnx_vector(op, PYNN_LIST(1, 2, 3, 4)), 1);
    pynn_slot *samples = pynn_onnx_gather(op, rows, pynn_onnx_integer(op, 0), 1);
    samples = pynn_onnx_cast(op, samples, PYNN_INT64);
    pynn_onnx_output(op, 0,
                     pynn_onnx_layer(op, &pynn_type_roi_align, &d, PYNN_FROM(x, regions, samples)));
}

static void map_non_max_suppression(pynn_onnx_op *op)
{
    pynn_class_non_max_suppression d = {.score_threshold = -INFINITY,
                                        .centre_boxes =
                                            pynn_onnx_flag(op, "center_point_box", false)};
    pynn_onnx_emit(op, &pynn_type_class_non_max_suppression, &d);
}

const pynn_onnx_mapping pynn_onnx_sampling_operators[] = {
    {"AffineGrid", map_affine_grid, 2, 2},
    {"GridSample", map_grid_sample, 2, 2},
    {"MaxRoiPool", map_max_roi_pool, 2, 2},
    {"NonMaxSuppression", map_non_max_suppression, 2, 5},
    {"RoiAlign", map_roi_align, 3, 3},
    {"com.microsoft.GridSample", map_grid_sample, 2, 2},
    {0},
};
