"""Running users' programs and functions on resamples, and matching their predictions with the rows."""
