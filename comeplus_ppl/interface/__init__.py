"""What users call: their inputs checked, and results that know their outputs."""
