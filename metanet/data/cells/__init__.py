"""What one cell means: a text, a number or a date."""
