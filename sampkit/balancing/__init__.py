"""Evening out the classes of training data."""
