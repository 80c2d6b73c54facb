"""Choosing among a detector's boxes, and reading the features within them."""

from typing import Literal

from pynn.layers._descriptor import Descriptor, Spatial

__all__ = ["ClassNonMaxSuppression", "DetectionPostProcess", "NonMaxSuppression", "RoiAlign"]


class DetectionPostProcess(Descriptor):
    """Decodes an SSD detector's boxes and keeps the best that do not overlap.

    The inputs are the box encodings (1, boxes, 4 or more), the scores (1, boxes, classes), with or
    without a first column for the background, and the anchors (boxes, 4) as (y, x, height, width).
    The outputs are float32: the boxes as (top, left, bottom, right), their classes and their
    scores, each with ``max_detections * max_classes_per_detection`` rows, and the number found.

    Parameters
    ----------
    use_regular_nms
        Suppress within each class, keeping up to `detections_per_class`. Otherwise suppress once,
        by each box's best score, and report its best `max_classes_per_detection` classes.
    scale_y, scale_x, scale_h, scale_w
        The divisors of the encodings.
    """

    num_classes: int = 1
    max_detections: int = 10
    max_classes_per_detection: int = 1
    detections_per_class: int = 100
    score_threshold: float = 0.0
    iou_threshold: float = 0.5
    use_regular_nms: bool = False
    scale_y: float = 10.0
    scale_x: float = 10.0
    scale_h: float = 5.0
    scale_w: float = 5.0


class NonMaxSuppression(Descriptor):
    """Chooses boxes by falling score, passing over those that overlap a chosen one.

    The inputs are the boxes (n, 4), each two opposite corners as (y, x, y, x), their scores (n,),
    and optional scalars that override the four fields. The outputs are the chosen indices and
    their scores, both padded with zeros to `max_output_size`, and their number.

    Parameters
    ----------
    sigma
        If positive, an overlap below `iou_threshold` multiplies the score by
        ``exp(-overlap**2 / (2 * sigma))``.
    """

    max_output_size: int = 10
    iou_threshold: float = 0.5
    score_threshold: float = 0.0
    sigma: float = 0.0


class ClassNonMaxSuppression(Descriptor):
    """`NonMaxSuppression` for each class of each sample, as in ONNX.

    The inputs are the boxes (batch, n, 4), the scores (batch, classes, n), and optional scalars
    that override the first three fields. The output has an int64 row of (sample, class, box) for
    each choice. An overlap of exactly `iou_threshold` is allowed.

    Parameters
    ----------
    centre_boxes
        A box is (x, y, width, height) around its centre rather than two corners.
    """

    max_output_size: int = 10
    iou_threshold: float = 0.5
    score_threshold: float = float("-inf")
    centre_boxes: bool = False


class RoiAlign(Descriptor):
    """Divides regions of NCHW images into `size` bins, and pools bilinear samples of each bin.

    The inputs are the images, rows of (x1, y1, x2, y2), and the number of each row's image.

    Parameters
    ----------
    kind
        "max_pixel" is ONNX's MaxRoiPool: a region is rounded to whole pixels, and a bin gives the
        largest that it touches. It needs ``half_pixel_centers=False``.
    scale
        From the regions' coordinates to the images'.
    sampling_ratio
        The samples along each side of a bin; 0 for about one a pixel.
    """

    size: Spatial = 1
    kind: Literal["average", "max", "max_pixel"] = "average"
    scale: float = 1.0
    sampling_ratio: int = 0
    half_pixel_centers: bool = True
