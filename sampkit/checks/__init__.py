"""What `check` looks for: leaks between parts, drift, and changed files."""
