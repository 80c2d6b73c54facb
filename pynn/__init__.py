"""A fast, exact CPU inference engine for .tflite and .armnn models."""
