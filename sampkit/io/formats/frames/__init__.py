"""Tables in memory. Rows come back as the kind that went in, taken from the frame itself."""
