"""The eight functions, a module each. The command line calls these and nothing below them."""
