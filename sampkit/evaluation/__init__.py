"""From models and slices to estimates: the one path under `score`, `lift`, `bootstrap` with `stat`, and `check`."""
