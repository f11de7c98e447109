"""The data behind the demos."""
