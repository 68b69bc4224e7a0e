"""The designs of `sample`."""
