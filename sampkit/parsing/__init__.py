"""What text means as a number, a time, a label or a missing value."""
