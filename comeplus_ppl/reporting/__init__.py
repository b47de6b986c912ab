"""What users take away: ArviZ export, comparison, tables, plots, the report and saved fits."""
