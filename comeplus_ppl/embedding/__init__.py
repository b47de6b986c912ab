"""Node embeddings: the objectives O1, O2 and O3, and their training."""
