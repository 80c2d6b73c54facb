"""What surrounds a model: pictures, labels and metadata."""
