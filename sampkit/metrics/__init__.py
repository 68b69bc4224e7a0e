"""Metrics and statistics, a module per family. They see arrays, never files."""
