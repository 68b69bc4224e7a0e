"""One run of a command: its inputs, where its passes run, and what its design sees."""
