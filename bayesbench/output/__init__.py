"""Text, tables, plots, reports and storage."""
