"""Turning a float network into a smaller one, by TFLite's quantization specification."""
