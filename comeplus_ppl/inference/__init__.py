"""Inference on a mixture: one file a method, one driver and one result type."""
