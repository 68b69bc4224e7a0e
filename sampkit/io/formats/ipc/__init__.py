"""Arrow IPC, also called Feather: files and streams in, files out."""
