"""The columns that a command interprets: their kinds, their origin, and the pass that loads them."""
