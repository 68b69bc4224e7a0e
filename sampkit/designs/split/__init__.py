"""The designs of `split`."""
