"""The command line. NumPy and Polars load only once a command runs."""
