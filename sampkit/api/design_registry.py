"""Which design each command uses. Classes are named, not imported, so that `--help` loads no NumPy."""

# A keyword that picks the design when it is given. The first that fits wins.
BY_KEYWORD = {
    "sample": {
        "estimate": "sampkit.scoring.labelling:LabellingSample",
        "key": "sampkit.designs.sample.keyed:KeyedSample",
        "weight": "sampkit.designs.sample.weighted:Weighted",
    },
    "split": {
        "per": "sampkit.designs.split.latest:LatestOfEach",
        "time": "sampkit.designs.split.by_time:TimeSplit",
        "extend": "sampkit.designs.split.extend:Extension",
        "key": "sampkit.designs.split.by_key:KeyedSplit",
    },
    "cv": {"time": "sampkit.designs.cv.time_windows:TimeWindows"},
    "bootstrap": {"block": "sampkit.designs.bootstrap:MovingBlocks"},
    "balance": {},
}

# Otherwise `method` picks it. The first is the default.
BY_METHOD = {
    "sample": {
        "random": "sampkit.designs.sample.random:SimpleRandom",
        "bernoulli": "sampkit.designs.sample.bernoulli:Bernoulli",
        "systematic": "sampkit.designs.sample.systematic:Systematic",
        "head": "sampkit.designs.sample.head:Head",
        "pps": "sampkit.designs.sample.pps:ProportionalToSize",
    },
    "split": {
        "random": "sampkit.designs.split.by_rows:RandomSplit",
        "systematic": "sampkit.designs.split.by_rows:SystematicSplit",
        "head": "sampkit.designs.split.by_rows:HeadSplit",
    },
    "cv": {
        "kfold": "sampkit.designs.cv.partitions:KFold",
        "loo": "sampkit.designs.cv.partitions:LeaveOneOut",
        "shuffle": "sampkit.designs.cv.holdouts:Holdouts",
    },
    "bootstrap": {"ordinary": "sampkit.designs.bootstrap:Bootstrap"},
    "balance": {
        "down": "sampkit.balancing.random_balancing:DownSampling",
        "up": "sampkit.balancing.random_balancing:UpSampling",
        "smote": "sampkit.balancing.smote_variants:Smote",
        "borderline": "sampkit.balancing.smote_variants:Borderline",
        "adasyn": "sampkit.balancing.smote_variants:Adasyn",
        "weights": "sampkit.balancing.random_balancing:ClassWeights",
        "none": "sampkit.balancing.random_balancing:Unchanged",
    },
}
