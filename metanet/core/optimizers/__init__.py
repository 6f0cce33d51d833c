"""What searches: the base classes of every algorithm."""
