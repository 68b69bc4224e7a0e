"""A run and its judgments score as trec_eval scores them."""

import numpy as np
import pytest
from helpers import put, table
from pytest import approx
from pytrec_eval import RelevanceEvaluator

JOINED = "score judgments.csv run.csv --on q,doc --query q --truth rel --prob s"
TREC_NAMES = {
    "map": "map",
    "map@5": "map_cut_5",
    "mrr": "recip_rank",
    "ndcg@5": "ndcg_cut_5",
    "precision@5": "P_5",
    "recall@5": "recall_5",
    "hit@5": "success_5",
}


@pytest.mark.parametrize("option", ["", "--drop-missing"])
def test_unjudged_and_unretrieved_items_count(sk, option):
    put("q,doc,rel\n1,a,1\n1,b,1\n", "judgments.csv")
    put("q,doc,s\n1,x,0.9\n1,a,0.5\n", "run.csv")
    assert sk(f"{JOINED} --metrics map,mrr,recall@10 {option}").column("value", float) == [0.25, 0.5, 0.5]


@pytest.mark.parametrize("seed", range(5))
def test_ranking_metrics_equal_trec_eval_s(sk, seed):
    random = np.random.default_rng(seed)

    def lists(queries, value):
        sizes = random.integers(1, 15, len(queries))
        return {f"q{q}": {f"d{d}": value() for d in random.permutation(25)[:n]} for q, n in zip(queries, sizes)}

    judged = lists(range(30), lambda: int(random.choice(4, p=[0.6, 0.2, 0.1, 0.1])))
    run = lists(range(5, 35), lambda: float(np.float32(random.normal())))
    for name, value, nested in (("judgments", "rel", judged), ("run", "s", run)):
        rows = [(query, doc, each) for query, docs in nested.items() for doc, each in docs.items()]
        table(f"{name}.csv", **dict(zip(["q", "doc", value], zip(*rows))))
    theirs = RelevanceEvaluator(judged, set(TREC_NAMES.values())).evaluate(run)
    queries = [query for query, docs in judged.items() if any(docs.values())]
    expected = [np.mean([theirs.get(query, {}).get(name, 0) for query in queries]) for name in TREC_NAMES.values()]
    result = sk(f"{JOINED} --metrics {','.join(TREC_NAMES)}")
    assert [result.value(name) for name in TREC_NAMES] == approx(expected)
    assert result.value("skipped_queries") == 35 - len(queries)


def test_queries_that_retrieve_nothing_relevant_score_zero(sk):
    table(q=np.repeat(range(200), 2), rel=[1, 0] * 60 + [0, 0] * 140, s=[0.9, 0.1] * 200)
    command = "score in.csv --query q --truth rel --prob s --metrics hit@10"
    assert sk(command).value("hit@10") == approx(0.3)
    skipping = sk(f"{command} --skip-empty")
    assert (skipping.value("hit@10"), skipping.value("skipped_queries")) == (1, 140)
