import random

import pytest
from sklearn.metrics import adjusted_rand_score

from beam_online import ml
from beam_online.ml.cluster import KMeans

CENTERS = [(0, 0), (10, 0), (0, 10), (12, 12), (25, 5)]


def blobs(seed, scale=1.0, n=1000):
    rng = random.Random(seed)
    labels = [rng.randrange(len(CENTERS)) for _ in range(n)]
    return [({name: scale * rng.gauss(at, 1) for name, at in zip("ab", CENTERS[label])}, label) for label in labels]


def agreement(model, stream):
    return adjusted_rand_score([label for _, label in stream], [model.predict_one(x) for x, _ in stream])


def taught(model, stream):
    for x, _ in stream:
        model.learn_one(x)
    return model


@pytest.mark.parametrize("scale", [1e-4, 1, 1e6])
@pytest.mark.parametrize("seed", range(3))
def test_it_recovers_planted_clusters_at_any_scale(seed, scale):
    assert agreement(taught(KMeans(seed=seed), blobs(seed, scale)), blobs(99, scale, 300)) > 0.98


def test_it_recovers_clusters_that_arrive_one_after_the_other():
    model = taught(KMeans(halflife=0.1), sorted(blobs(1, n=300), key=lambda example: example[1]))
    assert agreement(model, blobs(99)) > 0.98


def test_a_centre_that_an_outlier_took_is_won_back():
    model = taught(KMeans(), [*blobs(1), ({"a": 1e3, "b": 0}, None), *blobs(2, n=2000)])
    assert agreement(model, blobs(99)) > 0.98


def test_the_nearest_centre_moves_by_halflife_along_the_features_that_are_there():
    model = taught(KMeans(2, halflife=0.25), [({"a": 0, "b": 0}, 0), ({"a": 100, "b": 100}, 1), ({"a": 4}, 0)])
    assert model.centers == {0: {"a": 1, "b": 0}, 1: {"a": 100, "b": 100}}


def test_learn_predict_one_learns_first():
    model = taught(KMeans(2), [({"a": 0}, 0), ({"a": 10}, 1)])
    outlier = {"a": 1000}
    assert model.predict_one(outlier) == 1
    assert model.learn_predict_one(outlier) == 0
    assert model.centers[0] == outlier


@pytest.mark.parametrize(("p", "nearest"), [(1, 1), (2, 0), (3, 0)])
def test_p_is_the_order_of_the_distance(p, nearest):
    model = taught(KMeans(2, p=p), [({"a": 3, "b": 3}, 0), ({"a": 5, "b": 0}, 1)])
    assert model.predict_one({"a": 0, "b": 0}) == nearest


def test_features_that_never_repeat_stop_at_the_bound():
    model = taught(KMeans(max_features=10), [({f"id{n}": 1.0}, None) for n in range(300)])
    assert len(model.centers[0]) == 10
    assert len(ml.dumps(model)) < 700
