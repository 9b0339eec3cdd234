"""`wrap` and `plan`. docs/python-internals.md describes how the files work together."""
