"""Searching a table for the slices in which a model does worse than in the rest."""
