"""Moves the data: scans columns for designs and metrics, and carries out plans."""
