"""The parts of ``read_graph`` and of the readers of labels, attributes and vectors."""
