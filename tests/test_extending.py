"""A new design, metric family or format is one file and one line. Each test here is that file and that line."""

import pickle
import sys
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from helpers import DATA, put, table

import sampkit
from sampkit.api import design_registry
from sampkit.core.assignments import Stored
from sampkit.designs.sample.sample_design import Chosen
from sampkit.designs.sample.sized import SizedSample
from sampkit.io import opening
from sampkit.io.formats.frames.arrow_frame import ArrowFrame
from sampkit.io.formats.interface import Format
from sampkit.metrics import catalog
from sampkit.metrics.metric import LOWER, POSITIVE, Metric
from sampkit.metrics.regression import Numbers
from sampkit.metrics.summaries import sums


class Tail(SizedSample):
    uses = ("cluster",)

    def choose(self, units, noun, draws):
        return Chosen(Stored(np.arange(units.rows) >= units.rows - self.total(units.rows, noun)))


def test_a_new_design(monkeypatch):
    monkeypatch.setitem(sys.modules, "tail", SimpleNamespace(Tail=Tail))
    monkeypatch.setitem(design_registry.BY_METHOD["sample"], "tail", "tail:Tail")
    assert sampkit.sample(DATA, n=2, method="tail")["id"].to_list() == [999, 1000]
    with pytest.raises(sampkit.Error, match="`strata` does not apply to `method='tail'`"):
        sampkit.sample(DATA, n=2, method="tail", strata="churn")


def cubed_errors(rows):
    return sums(np.abs(rows.error) ** 3)


def test_a_new_metric_family(sk, monkeypatch):
    metric = Metric("mce", Numbers, LOWER, POSITIVE, "Mean cubed error", lambda s: s.of(cubed_errors).mean())
    monkeypatch.setattr(catalog, "FAMILIES", (*catalog.FAMILIES, SimpleNamespace(METRICS=[metric])))
    table(y=[0] * 40, p=[1, 2] * 20, w=[3, 1] * 20)
    figure = sk("score in.csv --truth y --pred p -w w --ci --require 'mce.upper<5'").figure("mce")
    assert figure["lower"] < figure["value"] == 11 / 4 < figure["upper"]


class Pickled(Format):
    endings = ("pickle",)

    def recognises(self, source):
        return source.content.read(0, 1) == pickle.PROTO

    def open(self, source, reading):
        return ArrowFrame(pickle.loads(source.content.read()), source.name)

    def target(self, ending, like):
        raise sampkit.Error("this format is only read")


def test_a_new_format(sk, monkeypatch):
    monkeypatch.setattr(opening, "FORMATS", (Pickled(), *opening.FORMATS))
    put(pickle.dumps(pa.table({"y": [0, 1] * 5})), "in.pickle")
    assert sk("split in.pickle --strata y --only test").count("y") == {"0": 1, "1": 1}
