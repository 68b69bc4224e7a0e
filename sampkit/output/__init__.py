"""Carrying out a plan to files, shards or frames, and writing reports."""
