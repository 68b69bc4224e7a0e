"""The designs of `cv`."""
