"""Joins tables, designs, metrics and reports into commands."""
