"""How many units a sample takes from each stratum."""

import numpy as np

from sampkit.core.amounts import parse_share
from sampkit.core.arrays import MAX_ROWS, Array
from sampkit.core.draws import Draws
from sampkit.core.errors import Error, counted
from sampkit.core.notes import note
from sampkit.designs.population import Population
from sampkit.designs.quotas import allocate, apportion, count_of, refuse_too_many
from sampkit.designs.strata import sizes_of
from sampkit.options import Sample

_COARSER = "Take more, or use coarser strata (--bins or --cuts for numbers)."


def sample_size(options: Sample, units: int, noun: str) -> int:
    size = options.count or count_of(parse_share(options.share or "", "-p", options.replace), units)
    if not size:
        raise Error(f"-p {options.share} of {counted(units, noun)} rounds to none. Give a larger share, or -n.")
    if size > units and not options.replace:
        raise Error(f"cannot take {size:,} of {counted(units, noun)}. Ask for {units:,} or fewer, or add --replace.")
    refuse_too_many(size)
    return size


def stratum_counts(units: Population, options: Sample, spread: Array | None, noun: str, draws: Draws) -> Array:
    """`spread` holds the values whose standard deviations guide Neyman allocation."""
    strata, sizes = units.strata, sizes_of(units.strata, units.rows)
    most = np.full(len(sizes), MAX_ROWS) if options.replace else sizes
    if options.per_stratum:
        wanted = np.full(len(sizes), min(options.per_stratum, MAX_ROWS))
        counts = np.minimum(wanted, most)
    else:
        total = sample_size(options, units.rows, noun)
        if not strata:
            return np.array([total])
        floor = min(options.min_per_stratum or int(options.add_weights), MAX_ROWS)
        least = np.minimum(floor, most)
        if least.sum() > total:
            flag = "--min-per-stratum" if options.min_per_stratum else "--add-weights draws from every stratum, and"
            raise Error(f"{flag} needs {counted(int(least.sum()), noun)} for {len(sizes):,} strata. {_COARSER}")
        weights = sizes if options.allocation in (None, "proportional") else np.ones(len(sizes), np.int64)
        if spread is not None:
            weights = _neyman(strata.codes, sizes, spread)
        wanted = np.maximum(weights * total // weights.sum(), floor)
        # Bounds that the plain rounding already meets leave it as it is.
        counts = apportion(weights, [int(weights.sum()) - total, total], draws)[:, 1]
        if (counts < least).any() or (counts > most).any():
            counts = allocate(weights, total, least, most, draws)
    if strata and (whole := (counts == most) & (wanted > most)).any():
        note(f"too small for their allocation, so taken whole: {strata.listed(whole)}")
    return np.asarray(counts)


def _neyman(codes: Array, sizes: Array, values: Array) -> Array:
    centred = values - (np.bincount(codes, values) / sizes)[codes]
    weights = sizes * np.sqrt(np.bincount(codes, centred**2) / (sizes - 1).clip(1))
    if np.median(sizes) < 2 or not weights.any():
        raise Error(
            "--allocation neyman needs strata of several rows in which the column varies. "
            "Use coarser strata (--bins or --cuts for numbers), or another allocation."
        )
    return np.asarray(np.rint(weights / weights.sum() * 2**30).clip(1), np.int64)
