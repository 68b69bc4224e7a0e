"""What every other package shares: draws, labels, assignments, settings, errors and reports."""
