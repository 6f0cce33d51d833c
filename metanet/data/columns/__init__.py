"""What a table's columns hold: numbers, dates, categories, ids, and the target."""
