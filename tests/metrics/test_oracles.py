"""Every metric against scikit-learn, SciPy or its formula."""

from functools import partial

import numpy as np
import pytest
import statsmodels.api as sm
from helpers import table
from scipy import stats
from sklearn import metrics as m
from sklearn.calibration import calibration_curve

from sampkit.metrics import models
from sampkit.metrics.catalog import catalog

ROWS = 600
RANDOM = np.random.default_rng(0)
WEIGHT = RANDOM.integers(0, 12, ROWS) / 4
X = RANDOM.gamma(3, size=ROWS).round(1) + 0.5
GUESS = (X + RANDOM.normal(0.2, 0.5, ROWS)).clip(0).round(1)
Y = (RANDOM.random(ROWS) < 0.3).astype(int)
P = (0.25 * Y + 0.75 * RANDOM.random(ROWS)).round(1).clip(0.05, 0.95)
CLASS = RANDOM.choice(3, ROWS, p=[0.5, 0.3, 0.2])
PROBS = np.array([RANDOM.multinomial(20, 0.2 + 0.4 * (np.arange(3) == c)) for c in CLASS]) / 20
COLUMNS = {"x": X, "guess": GUESS, "y": Y, "p": P, "c": CLASS, **{f"p_{c}": PROBS[:, c] for c in (2, 0, 1)}}
HAS = RANDOM.random((ROWS, 3)) < [0.2, 0.5, 0.7]
SCORES = (0.3 * HAS + 0.7 * RANDOM.random((ROWS, 3))).round(1)
COLUMNS |= {"low": GUESS - 0.5, "high": GUESS * 1.2, "right": Y}
COLUMNS |= {f"{kind}_{c}": values[:, c] for kind, values in (("has", HAS * 1), ("s", SCORES)) for c in range(3)}
TASKS = {
    "regression": "--truth x --pred guess --lower low --upper high",
    "two": "--truth y --prob p",
    "many": "--truth c --probs p_{}",
    "several": "--truth has_{} --probs s_{}",
    "items": "--value right",
}


def repeated(values, w):
    """For an oracle that takes no weights."""
    return np.repeat(values, (w * 4).astype(int))


def recalibration(w):
    logit, fit = np.log(P / (1 - P)), partial(sm.GLM, Y, family=sm.families.Binomial(), freq_weights=w)
    return {
        "calibration_slope": fit(sm.add_constant(logit)).fit(tol=1e-12).params[1],
        "calibration_intercept": fit(np.ones(ROWS), offset=logit).fit(tol=1e-12).params[0],
    }


def regression(w):
    k, mean = {"y_true": X, "y_pred": GUESS, "sample_weight": w}, np.average(X, weights=w)
    return {
        "rmse": m.root_mean_squared_error(**k), "mse": m.mean_squared_error(**k), "mae": m.mean_absolute_error(**k),
        "r2": m.r2_score(**k), "sse": w @ (GUESS - X) ** 2, "sst": w @ (X - mean) ** 2, "ssm": w @ (GUESS - mean) ** 2,
        "mean_error": np.average(GUESS - X, weights=w), "median_ae": m.median_absolute_error(**k),
        "max_error": m.max_error(X[w > 0], GUESS[w > 0]), "mape": m.mean_absolute_percentage_error(**k),
        "rmsle": m.root_mean_squared_log_error(**k), "explained_variance": m.explained_variance_score(**k),
        "baseline_rmse": m.root_mean_squared_error(X, np.full(ROWS, mean), sample_weight=w),
        "pearson": stats.pearsonr(repeated(X, w), repeated(GUESS, w))[0],
        "spearman": stats.spearmanr(repeated(X, w), repeated(GUESS, w))[0],
        "wape": w @ np.abs(GUESS - X) / (w @ X), "smape": np.average(2 * np.abs(GUESS - X) / (X + GUESS), weights=w),
        "pinball@0.9": m.mean_pinball_loss(**k, alpha=0.9), "width": np.average(GUESS * 0.2 + 0.5, weights=w),
        "coverage": np.average((GUESS - 0.5 <= X) & (X <= GUESS * 1.2), weights=w),
    }  # fmt: skip


def of_labels(k):
    kappa = partial(m.cohen_kappa_score, k["y_true"], k["y_pred"], sample_weight=k["sample_weight"])
    return {
        "accuracy": m.accuracy_score(**k), "balanced_accuracy": m.balanced_accuracy_score(**k),
        "mcc": m.matthews_corrcoef(**k),
        "kappa": kappa(), "kappa_linear": kappa(weights="linear"), "kappa_quadratic": kappa(weights="quadratic"),
        "baseline_accuracy": np.bincount(k["y_true"], k["sample_weight"]).max() / k["sample_weight"].sum(),
    }  # fmt: skip


def two(w):
    k, scores = {"y_true": Y, "y_pred": (P >= 0.5).astype(int), "sample_weight": w}, {"sample_weight": w}
    tn, fp, fn, tp = m.confusion_matrix(**k).ravel()
    fpr, tpr, _ = m.roc_curve(Y, P, **scores, drop_intermediate=False)
    top = np.interp(100, fpr * (tn + fp) + tpr * (tp + fn), tpr)
    gain = np.interp(0.1, (fpr * (tn + fp) + tpr * (tp + fn)) / w.sum(), tpr)
    bins = np.ceil(P * 10 - 1e-9).clip(1).astype(int)
    return {
        **of_labels(k), "precision": m.precision_score(**k), "recall": m.recall_score(**k), "f1": m.f1_score(**k),
        "specificity": m.recall_score(**k, pos_label=0), "npv": m.precision_score(**k, pos_label=0),
        "tp": tp, "fp": fp, "fn": fn, "tn": tn, "fpr": fp / (fp + tn), "fnr": fn / (fn + tp), "fdr": fp / (fp + tp),
        "youden": m.balanced_accuracy_score(**k, adjusted=True), "prevalence": np.average(Y, weights=w),
        "f0.5": m.fbeta_score(**k, beta=0.5), "f2": m.fbeta_score(**k, beta=2),
        "roc_auc": m.roc_auc_score(Y, P, **scores),
        "average_precision": m.average_precision_score(Y, P, **scores), "log_loss": m.log_loss(Y, P, **scores),
        "brier": m.brier_score_loss(Y, P, **scores), "gini": 2 * m.auc(fpr, tpr) - 1, "ks": np.abs(tpr - fpr).max(),
        "ece": np.abs(np.bincount(bins, w * (P - Y))).sum() / w.sum(), "gain@10%": gain, "lift@10%": gain * 10,
        "bayes_error": 1 - np.average(np.maximum(P, 1 - P), weights=w),
        "selection_rate": (tp + fp) / w.sum(), "recall@100": top, "precision@100": top * (tp + fn) / 100,
        "recall@fpr=1%": tpr[fpr <= 0.01].max(), "oe_ratio": w @ Y / (w @ P), **recalibration(w),
    }  # fmt: skip


def many(w):
    k, scores = {"y_true": CLASS, "y_pred": PROBS.argmax(axis=1), "sample_weight": w}, {"sample_weight": w}
    expected = of_labels(k)
    for how in ("macro", "micro", "weighted", None):
        for name, value in zip(("precision", "recall", "f1"), m.precision_recall_fscore_support(**k, average=how)):
            expected |= {f"{name}_{how}": value} if how else {f"{name}{c}": value[c] for c in range(3)}
    for how in ("macro", "weighted"):
        expected[f"roc_auc_{how}"] = m.roc_auc_score(CLASS, PROBS, multi_class="ovr", average=how, **scores)
    return {
        **expected, "log_loss": m.log_loss(CLASS, PROBS, **scores), "brier": m.brier_score_loss(CLASS, PROBS, **scores),
        "bayes_error": 1 - np.average(PROBS.max(axis=1), weights=w),
    }  # fmt: skip


def several(w):
    k = {"y_true": HAS, "y_pred": SCORES >= 0.5, "sample_weight": w}
    expected = {"accuracy": m.accuracy_score(**k), "hamming_loss": m.hamming_loss(**k)}
    for how in ("macro", "micro", None):
        values = dict(zip(("precision", "recall", "f1"), m.precision_recall_fscore_support(**k, average=how)))
        values["roc_auc"] = m.roc_auc_score(HAS, SCORES, average=how, sample_weight=w)
        values["average_precision"] = m.average_precision_score(HAS, SCORES, average=how, sample_weight=w)
        for name, value in values.items():
            expected |= {f"{name}_{how}": value} if how else {f"{name}{c}": value[c] for c in range(3)}
    return expected


def items(w):
    return dict.fromkeys(["mean", "pass@1"], np.average(Y, weights=w))


def all_metrics(sk, task, options=""):
    rows = sk(f"score in.csv {TASKS[task]} --metrics all {options}").rows
    return {row["metric"] + row["class"]: float(row["value"]) for row in rows}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("task", TASKS)
def test_the_whole_catalog_agrees(sk, task, weighted):
    table(**COLUMNS, w=WEIGHT)
    expected = globals()[task](WEIGHT if weighted else np.ones(ROWS))
    assert all_metrics(sk, task, "-w w" * weighted) == pytest.approx(expected, rel=1e-9, abs=1e-9)


def test_no_metric_lacks_an_oracle():
    covered = {name for task in TASKS for name in globals()[task](WEIGHT)}
    elsewhere = {"bias2", "variance", "mase", "ndcg@10", "map", "mrr", "precision@10", "recall@10", "hit@10"}
    assert {metric.name for metric in catalog()} - covered == elsewhere  # in test_score.py and test_families.py


@pytest.mark.parametrize("task", TASKS)
def test_laws(sk, monkeypatch, task):
    counts = np.random.default_rng(1).integers(0, 4, ROWS)
    table(**COLUMNS, w=counts)
    expected = pytest.approx(all_metrics(sk, task, "-w w"), rel=1e-11)
    with monkeypatch.context() as patch:
        patch.setattr(models, "SHARD_ROWS", 37)
        assert all_metrics(sk, task, "-w w") == expected  # merged summaries of shards
    rows = np.random.default_rng(2).permutation(np.repeat(np.arange(ROWS), counts))
    table(**{name: column[rows] for name, column in COLUMNS.items()})
    assert all_metrics(sk, task) == expected  # repeated rows, in another order


def test_curves(sk):
    table(**COLUMNS)

    def curve(name, *columns):
        rows = sk(f"score in.csv {TASKS['two']} --curve {name}").rows
        return np.array([[float(row[column]) for row in rows if row[column]] for column in columns])

    assert curve("roc", "fpr", "tpr") == pytest.approx(np.array(m.roc_curve(Y, P, drop_intermediate=False)[:2]))
    assert curve("pr", "precision", "recall") == pytest.approx(np.array(m.precision_recall_curve(Y, P)[:2])[:, -2::-1])
    assert curve("calibration", "rate", "mean_score") == pytest.approx(np.array(calibration_curve(Y, P, n_bins=10)))
    assert curve("confusion", "count")[0].tolist() == m.confusion_matrix(Y, P >= 0.5).ravel().tolist()
    thresholds, f1 = curve("thresholds", "threshold", "f1")
    assert f1 == pytest.approx([m.f1_score(Y, threshold <= P) for threshold in thresholds])
    assert set(sk(f"score in.csv {TASKS['many']} --curve roc").column("class")) == set("012")


@pytest.mark.parametrize(
    ("rule", "merit"),
    [
        ("youden", m.balanced_accuracy_score),
        ("f1", m.f1_score),
        ("cost:1,9", lambda y, called: -(called > y).sum() - 9 * (called < y).sum()),
    ],
)
def test_tuned_thresholds(sk, rule, merit):
    table(**COLUMNS)
    best = max(sorted(set(P), reverse=True), key=lambda threshold: merit(Y, threshold <= P))
    result = sk(f"score in.csv {TASKS['two']} --threshold {rule}")
    assert result.value("threshold") == best and result.value("recall") == pytest.approx(m.recall_score(Y, best <= P))
    assert "tuned on these rows" in result.figure("recall")["note"]
