"""The columns that follow `weight`, and carry a sample's design to its intervals. Each is named weight_ENDING."""

STRATUM = "stratum"  # Strata count from 1, and units that were certain to be drawn are in 0.
UNIT = "unit"  # The unit is the cluster or key that was drawn, where that is not the row.
FRACTION = "fraction"  # This share of the stratum's units was drawn, without replacement.
CHANCE = "chance"  # It replaces the fraction where each unit was taken or left by itself, so the size is random.
WITHIN = "within"  # A second stage drew this share of the cluster's rows.
ROWS = "rows"  # The size of the whole sample shows if rows were later removed or repeated.

ALL = (STRATUM, UNIT, FRACTION, CHANCE, WITHIN, ROWS)
