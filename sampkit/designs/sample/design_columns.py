"""The columns that follow `weight`, and carry a sample's design to its intervals. Each is named weight_ENDING."""

STRATUM = "stratum"  # counted from 1; units that were certain to be drawn are in 0
UNIT = "unit"  # the cluster or key that was drawn, where that is not the row
FRACTION = "fraction"  # the share of the stratum's units that was drawn, without replacement
CHANCE = "chance"  # the same, where each unit was taken or left by itself, so that the size is random
WITHIN = "within"  # the share of the cluster's rows that a second stage drew
ROWS = "rows"  # of the whole sample, which shows if some were later removed or repeated

ALL = (STRATUM, UNIT, FRACTION, CHANCE, WITHIN, ROWS)
