"""Sample data and judge models from the command line."""

__version__ = "0.1.0"
