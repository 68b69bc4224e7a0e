"""Metrics, statistics and their intervals. They see arrays, never files."""
