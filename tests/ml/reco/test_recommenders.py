import math
import random

import numpy as np
import pytest
from support import datasets
from support.progressive import predictions

from beam_online import ml
from beam_online.ml import optim, reco

EVERY = [reco.Baseline, reco.FunkMF, reco.BiasedMF]


def tastes(count, scale=1.0):
    draw = random.Random(1)
    pairs = [(draw.randrange(8), draw.randrange(8)) for _ in range(count)]
    return [({"user": user, "item": item}, scale * (5 if user % 2 == item % 2 else 1)) for user, item in pairs]


def in_rivers_manner(model, stream):
    answers = []
    for x, y in stream:
        answers.append(model.predict_one(**x))
        model.learn_one(x["user"], x["item"], y)
    return answers


@pytest.mark.parametrize(
    "build",
    [
        lambda reco, optim: reco.Baseline(),
        lambda reco, optim: reco.Baseline(optim.AdaGrad(), optim.losses.Absolute(), l2=0.1),
        lambda reco, optim: reco.Baseline(optim.Adam(), initializer=optim.initializers.Constant(1), clip_gradient=1),
        lambda reco, optim: reco.FunkMF(3, optim.SGD(0.02), l2=0.1, initializer=optim.initializers.Constant(0.2)),
        lambda reco, optim: reco.BiasedMF(
            l2_bias=0.1, l2_latent=0.2, latent_initializer=optim.initializers.Constant(0.2)
        ),
    ],
)
def test_from_the_same_start_it_predicts_as_river_does(build):
    theirs = build(pytest.importorskip("river.reco"), pytest.importorskip("river.optim"))
    assert predictions(build(reco, optim), tastes(300)) == pytest.approx(
        in_rivers_manner(theirs, tastes(300)), abs=1e-9
    )


def test_funk_mf_has_rivers_rate():
    model = reco.FunkMF(1, initializer=optim.initializers.Constant(0.5)).learn_one("Ann", "Up", 1.25)
    assert model.u_latents == {"Ann": [0.5 + 0.1 * 2 * 0.5]}


@pytest.mark.parametrize("cls", [reco.FunkMF, reco.BiasedMF])
def test_the_latents_are_what_sets_two_users_apart_on_two_items(cls):
    model = cls(seed=1)
    for user, item, rating in [("Ann", "Up", 5), ("Ann", "It", 1), ("Bo", "Up", 1), ("Bo", "It", 5)] * 20:
        model.learn_one(user, item, rating)
    ann, bo = (model.predict_one(user, "Up") - model.predict_one(user, "It") for user in ("Ann", "Bo"))
    users = np.subtract(model.u_latents["Ann"], model.u_latents["Bo"])
    items = np.subtract(model.i_latents["Up"], model.i_latents["It"])
    assert ann - bo == pytest.approx(users @ items)


def movielens_rmse(model):
    ratings = datasets.movielens()
    return math.sqrt(np.mean(np.subtract(predictions(model, ratings), [y for _, y in ratings]) ** 2))


@pytest.mark.heavy
def test_movielens():
    assert movielens_rmse(reco.Baseline()) == pytest.approx(0.8918, abs=5e-5)
    assert movielens_rmse(reco.BiasedMF()) <= 0.893


@pytest.mark.parametrize("scale", [1.0, 1000.0])
@pytest.mark.parametrize("cls", [reco.FunkMF, reco.BiasedMF])
def test_it_ranks_by_taste_whatever_the_size_of_the_ratings(cls, scale):
    model = cls()
    predictions(model, tastes(3000, scale))
    assert sorted(model.rank(3, range(8))[:4]) == [1, 3, 5, 7]
    assert model.predict_one(2, 4) == pytest.approx(5 * scale, rel=0.05)


@pytest.mark.parametrize("cls", EVERY)
def test_every_call_and_every_spelling_of_an_id_learns_the_same(cls):
    models = [
        cls().learn_one({"user": 7.0, "item": "8", "hour": 3}, 4),
        cls().learn_one({"user": "7", "item": 8}, y=4),
        cls().learn_one(x={"user": "7", "item": 8}, y=4),
        cls().learn_one(np.int64(7), 8, 4),
        cls().learn_one(7, 8, y=4, x={"hour": 3}),
        cls().fit_one(user=7, item=8, y=4).learn_one({"user": 1, "item": 1}, None, 1.0),
    ]
    assert len({ml.dumps(model) for model in models}) == 1
    renamed = cls(user_field="who", item_field="what").learn_one({"who": 7, "what": 8}, 4)
    assert renamed.predict_one(7, 8) == models[0].predict_one({"user": 7, "item": 8}) != 0


def test_a_user_and_an_item_may_share_an_id():
    model = reco.Baseline().learn_one(1, 2, 0).learn_one(2, 1, 2)
    assert (model.u_biases, model.i_biases) == ({"1": 0, "2": 0.02}, {"2": 0, "1": 0.02})


def test_strangers_get_the_mean_rating_and_leave_no_trace():
    model = reco.BiasedMF().learn_one(1, 1, 2).learn_one(1, 2, 4)
    before = ml.dumps(model)
    assert model.predict_one("new", "new") == model.predict_one({}) == 3
    assert model.rank("new", ["z", 2, "a"]) == [2, "z", "a"]
    assert model.rank("new", {"z", "a", "m"}) == ["a", "m", "z"]
    assert ml.dumps(model) == before


def test_ids_past_the_bound_stay_strangers():
    model = reco.Baseline(max_ids=3)
    predictions(model, [({"user": "Ann", "item": n}, n) for n in range(10)])
    assert (list(model.u_biases), list(model.i_biases)) == (["Ann"], ["0", "1"])
    assert model.predict_one("Ann", 9) == pytest.approx(4.5 + model.u_biases["Ann"])


def test_columns_under_other_names_are_pointed_out():
    with pytest.warns(UserWarning, match="user_field="):
        reco.Baseline().learn_one({"userId": 1, "movieId": 2}, 4)


def test_a_user_with_no_item_is_refused():
    with pytest.raises(TypeError, match="a user and an item"):
        reco.Baseline().predict_one("Ann")
