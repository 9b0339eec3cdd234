"""Data from Python's libraries, as the engine's tables."""
