"""Every design, as the options that ask for it. The law tests run them all."""

SAMPLES = [
    "-n 100", "-p 0.1 --method bernoulli", "-n 77 --method systematic --order-by spend",
    "--every 7.5 --method systematic",
    "-n 9 --method head --order-by date --descending",
    "-n 90 --strata region --allocation neyman:spend --add-weights",
    "--per-stratum 5 --strata region,churn", "-n 20 --cluster user --per-cluster 2", "-n 50 -w spend",
    "-p 1.5 --replace --strata churn", "-p 0.3 --key user", "-n 10 --key user", "-n 300 --shuffle",
    "-n 400 --method pps -w spend --strata region --add-weights", "--margin 5%",
    "-n 60 --strata churn --allocation 0=0.4,1=0.6 --add-weights", "-n 100 --estimate precision,recall --prob churn",
]  # fmt: skip
SPLITS = [
    "", "--strata churn", "--strata spend", "--strata spend --bins 4", "--strata months,churn", "--method head",
    "--method systematic --strata region", "--group user", "--group user --strata churn", "--group user --strata spend",
    "--key user", "--time date", "--similar user --strata churn",
]  # fmt: skip
FOLDS = [
    "",
    "--strata churn",
    "--strata spend",
    "--group user --strata region",
    "--key user",
    "--similar user",
    "--method loo --group region",
]
OTHERS = [
    "cv --repeats 2 --strata churn", "cv --method shuffle -k 2", "cv --time date --gap 3d --window 2mo",
    "bootstrap -B 2 --strata churn", "bootstrap --group user --counts", "bootstrap --block 10",
    "balance --target churn",
    "balance --target region --method up --mark",
    "balance --target churn --method none --clean tomek", "balance --target churn --clean enn --features calls,months",
    "split --time date --valid-from 2025-07-01 --test-from 2025-10-01", "cv --time date -k 3 --horizon 1mo --step 2w",
    "split --time date --per user --test 1",
]  # fmt: skip
EVERY = [
    *(f"sample {o}" for o in SAMPLES),
    *(f"split --valid 0.1 {o}" for o in SPLITS),
    *(f"cv {o}" for o in FOLDS),
    *OTHERS,
]
