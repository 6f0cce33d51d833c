"""What happens to a point between an optimizer and the problem. Start at `pipeline.py`."""
