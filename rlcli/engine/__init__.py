"""What makes training fast: torch code recorded once and replayed in ONNX Runtime, an optimizer, and a collector."""
