"""What every other module builds on: errors, types, tensors, text and files."""
