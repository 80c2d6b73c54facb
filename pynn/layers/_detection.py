"""Choosing among a detector's boxes."""

from pynn.layers._descriptor import Descriptor

__all__ = ["DetectionPostProcess", "NonMaxSuppression"]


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
