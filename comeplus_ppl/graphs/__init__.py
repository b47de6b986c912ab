"""The compact graph, its readers, and scores computed from edges."""
