import math
import pickle
import statistics

import pytest
from support import datasets
from support.progressive import accuracy, mae, predictions
from support.trees import points, taught

from beam_online import ml
from beam_online.ml.forest import AMFClassifier, AMFRegressor, ARFClassifier, ARFRegressor

FORESTS = [name for name in ml.forest.__all__ if not name.startswith("RandomForest")]


@pytest.mark.parametrize("name", FORESTS)
def test_a_forest_that_has_learned_little_is_tiny(name):
    forest = getattr(ml.forest, name)()
    assert len(ml.dumps(forest)) < 100
    assert len(ml.dumps(taught(forest, points(3, lambda x, _: int(x["a"] > 0.5))))) < 3_000


def test_the_adaptive_forest_replaces_its_trees_after_a_drift():
    stream = points(1200, lambda x, _: x["a"] > 0.5) + points(400, lambda x, _: x["a"] < 0.5, seed=1)
    deaf = ml.drift.PageHinkley(threshold=1e9)
    forests = [ARFClassifier(3, None, leaf_prediction="mc", max_depth=1, drift_detector=each) for each in (None, deaf)]
    adapted, stale = (accuracy(taught(forest, stream[:-100]), stream[-100:]) for forest in forests)
    assert adapted > 0.8 > 0.5 > stale


def test_leaves_that_drew_only_useless_features_draw_again():
    stream = [({**dict.fromkeys("bcde", 1.0), **x}, y) for x, y in points(500, lambda x, _: x["a"] > 0.5, "a")]
    assert accuracy(taught(ARFClassifier(1, max_features=1), stream[:400]), stream[400:]) > 0.9


def test_the_median_and_the_mean_are_those_of_the_trees():
    stream = points(100, lambda x, _: x["a"] * x["b"])
    x = {"a": 0.7, "b": 0.6}
    median, mean = (taught(ARFRegressor(3, aggregation_method=how), stream) for how in ("median", "mean"))
    answers = sorted(float(median.debug_one(x, index).split()[-1]) for index in range(3))
    assert median.predict_one(x) == pytest.approx(answers[1], abs=1e-5)
    assert mean.predict_one(x) == pytest.approx(sum(answers) / 3, abs=1e-5)


def test_the_aggregated_forest_does_not_depend_on_units():
    stream = points(100, lambda x, noise: noise.gauss(x["a"], 0.1))
    moved = [({"a": x["a"] / 64, "b": x["b"] * 1024}, y * 256) for x, y in stream]
    plain, other = (predictions(AMFRegressor(2), each) for each in (stream, moved))
    assert [y / 256 for y in other] == pytest.approx(plain)


def test_the_aggregated_forest_does_not_fit_noise():
    stream = points(500, lambda x, noise: noise.gauss(0, 1))
    forest = taught(AMFRegressor(2), stream)
    assert max(abs(forest.predict_one(x)) for x, _ in stream) < 0.3


@pytest.mark.heavy
@pytest.mark.parametrize(("name", "least"), [("bananas", 0.879), ("higgs", 0.605), ("elec2", 0.880)])
def test_the_adaptive_forest_on_public_data(name, least):
    assert accuracy(ARFClassifier(seed=1), datasets.binary(name)) >= least


@pytest.mark.heavy
def test_the_aggregated_forest_on_bananas():
    assert accuracy(AMFClassifier(seed=1), datasets.binary("bananas")) >= 0.885


@pytest.mark.heavy
@pytest.mark.parametrize(("kind", "most"), [(ARFRegressor, 11.53), (AMFRegressor, 13.13)])
def test_error_on_the_flights_without_a_scaler(kind, most):
    assert mae(kind(seed=1), datasets.flights()) <= most


def random_forest_on_bananas(height, padding, smoothing, seed):
    """The log loss and the accuracy."""
    stream = [({"a": (x["x1"] + 3.09) / 5.91, "b": (x["x2"] + 2.39) / 5.59}, y) for x, y in datasets.binary("bananas")]
    forest = ml.forest.PurelyRandomForestClassifier(10, height, padding, smoothing, seed=seed)
    answers = predictions(forest, stream, "predict_proba_one")
    chances = [answer.get(y, 0.5) for answer, (_, y) in zip(answers, stream)]
    return -statistics.fmean(map(math.log, chances)), statistics.fmean(chance > 0.5 for chance in chances)


# Height, padding and smoothing, then the log loss and the accuracy of one seed of another implementation.
TRIAL = [
    (9, 0, None, 0.433, 0.875),
    (9, 0.2, None, 0.333, 0.894),
    (9, 0.2, "curtailment", 0.336, 0.884),
    (9, 0.2, "ctw", 0.320, 0.892),
    (14, 0.2, None, 0.459, None),
    (14, 0.2, "curtailment", 0.318, None),
    (14, 0.2, "ctw", 0.292, 0.889),
]


@pytest.mark.heavy
@pytest.mark.parametrize(("height", "padding", "smoothing", "their_loss", "theirs"), TRIAL)
def test_purely_random_forests_reach_the_log_losses_and_come_near_the_accuracies(
    height, padding, smoothing, their_loss, theirs
):
    loss, ours = random_forest_on_bananas(height, padding, smoothing, seed=1)
    assert loss <= their_loss
    assert theirs is None or ours >= theirs - 0.01


@pytest.mark.heavy
@pytest.mark.parametrize(("height", "padding", "smoothing", "theirs"), [(*row[:3], row[4]) for row in TRIAL if row[4]])
def test_the_trials_accuracies_are_within_the_spread_between_seeds(height, padding, smoothing, theirs):
    ours = [random_forest_on_bananas(height, padding, smoothing, seed)[1] for seed in range(10)]
    assert theirs <= statistics.fmean(ours) + 2 * statistics.stdev(ours)
    assert theirs <= statistics.fmean(ours) + 0.005


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("name", "data"),
    [("ARFClassifier", "bananas"), ("ARFRegressor", None), ("AMFClassifier", "higgs"), ("AMFRegressor", None)],
)
def test_the_state_is_at_most_a_fifth_of_rivers_pickle(name, data):
    river = pytest.importorskip("river.forest")
    stream = (datasets.binary(data) if data else datasets.flights())[:1_000]
    ours, theirs = (taught(getattr(library, name)(seed=1), stream) for library in (ml.forest, river))
    assert 5 * len(ml.dumps(ours)) <= len(pickle.dumps(theirs))


@pytest.mark.heavy
def test_along_a_drifting_stream_the_adaptive_forest_averages_a_fifth_of_rivers_pickle():
    """Both sizes swing fourfold as trees are replaced, so no single row says much."""
    ours, theirs = ARFClassifier(seed=1), pytest.importorskip("river.forest").ARFClassifier(seed=1)
    stream = datasets.binary("elec2")
    parts = [stream[start : start + 5_000] for start in range(0, len(stream), 5_000)]
    our_bytes = sum(len(ml.dumps(taught(ours, part))) for part in parts)
    assert 5 * our_bytes <= sum(len(pickle.dumps(taught(theirs, part))) for part in parts)
