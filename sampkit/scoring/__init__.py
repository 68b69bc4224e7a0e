"""From a table of predictions or values to estimates: the work of `score`, `lift` and `bootstrap` with `stat`."""
