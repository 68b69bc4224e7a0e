"""Designs choose rows. They see arrays and draws, never files."""
