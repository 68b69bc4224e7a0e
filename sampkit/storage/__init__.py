"""Bytes on disks and in object stores: reading them in spans, and committing outputs whole."""
