"""One key's copy of one model: it builds on the pooled answer, if there is one, and undoes an update that fails."""

import math
from typing import Any, Final

from beam_online.keyed.targets import TRUTHS
from beam_online.ml._core.errors import FeatureError, StateError, TargetError
from beam_online.ml._core.framing import pack, unpack
from beam_online.ml._core.inputs import HUGE, Row, as_text, shown
from beam_online.ml._core.recipe import recipe_for
from beam_online.ml._core.state import dump_state, load_state
from beam_online.ml.base import tasks
from beam_online.ml.base.estimator import Estimator
from beam_online.ml.base.supervised import likeliest

Answer = tuple[Any, dict[Any, float] | None]
"""A prediction, and the probabilities of a classifier."""

SAVE_EVERY: Final = 1_024
"""Updates. It bounds what a roll-back replays."""


def reason_for(error: Exception) -> tuple[str, str]:
    """The reason and the message to reject a record with. What means a broken job is raised again."""
    if isinstance(error, (MemoryError, StateError)):
        raise error
    if isinstance(error, FeatureError):
        return "bad_feature", str(error)
    if isinstance(error, TargetError):
        return "bad_target", str(error)
    return "model_error", f"{type(error).__name__}: {error}"


class Template:
    """What each key's model starts from. `task` is the job's, which says what its labels are."""

    def __init__(self, model: Estimator, task: str) -> None:
        self.model = model
        self.recipe = recipe_for(model)
        self.task = task
        self.classifies = task in tasks.CLASSIFICATION
        self.takes_offset = model._takes_offset()
        self.state: bytes = pack(dump_state(model))
        self.is_blank = self.state == pack(dump_state(model.clone()))
        self.classes: dict[Any, Any] = {}
        """The template's own spelling of each label, where it has already learned 1 and will now be given "1"."""
        if self.classifies and not self.is_blank:
            self.classes = {self.canonical(known): known for known in _known_classes(model)}

    def canonical(self, label: object) -> Any:
        text = as_text(label)
        return TRUTHS.get(text, text) if self.task == tasks.BINARY else text


def _known_classes(model: Estimator) -> list[Any]:
    try:
        return list(model._proba({}))
    except (LookupError, ValueError, TypeError):  # A foreign model may insist on its features.
        return []


class Member:
    """A copy for each update would cost more than the learning, so it keeps its last bytes and the updates since."""

    def __init__(self, template: Template) -> None:
        self.template = template
        self.saved = template.state
        self.journal: list[Any] = []
        """The features, label and base of each update in turn. Tuples would keep the garbage collector busy."""
        self.model: Estimator = template.recipe.build()
        if not template.is_blank:
            self.load(template.state)

    def load(self, state: bytes) -> None:
        self.saved = state
        load_state(self.model, unpack(state))

    def save(self) -> bytes:
        if self.journal:
            self.saved = pack(dump_state(self.model))
            self.journal = []
        return self.saved

    def answer(self, x: Row, base: Any, has_learned: bool) -> Answer:
        """`base` is the pooled answer: a number, probabilities, or None."""
        if self.template.classifies:
            return self._classify(x, base, has_learned)
        prediction = self.model._predict(x)
        if base is not None:
            prediction = base + prediction if has_learned and prediction is not None else base
        return _checked(prediction), None

    def _classify(self, x: Row, base: Any, has_learned: bool) -> Answer:
        if base and self.template.takes_offset:
            proba = self.model._proba_offset(x, _log_odds(base))
        else:
            x = _with_probabilities(x, base)
            proba = self.model._proba(x)
        if base and not has_learned:
            proba = base
        elif self.template.classes:
            proba = {self.template.canonical(label): p for label, p in proba.items()}
        if not proba:  # A classifier that has seen nothing, or one that gives no probabilities.
            label = self.model._predict(x)
            return None if label is None else self.template.canonical(label), proba
        for p in proba.values():
            require_finite(p)
        return likeliest(proba), proba

    def learn(self, x: Row, y: Any, base: Any) -> None:
        """If this raises, the model is as it was."""
        try:
            self._update(x, y, base)
        except Exception:
            self._roll_back()
            raise
        self.journal.append(x)
        self.journal.append(y)
        self.journal.append(base)
        if len(self.journal) >= 3 * SAVE_EVERY:
            self.save()

    def _update(self, x: Row, y: Any, base: Any) -> None:
        if self.template.classes:
            y = self.template.classes.get(y, y)
        if y is not None:
            y = self.model._label(y if base is None or self.template.classifies else y - base)
        if not base or not self.template.classifies:
            self.model._learn(x, y, 1.0)
        elif self.template.takes_offset:
            self.model._learn_offset(x, y, _log_odds(base))
        else:
            self.model._learn(_with_probabilities(x, base), y, 1.0)

    def _roll_back(self) -> None:
        self.model = self.template.recipe.build()
        self.load(self.saved)
        for at in range(0, len(self.journal), 3):
            try:
                self._update(self.journal[at], self.journal[at + 1], self.journal[at + 2])
            except Exception as error:
                raise StateError(
                    f"the model cannot be rolled back: it now refuses what it took, with {error!r}"
                ) from error
        self.save()  # So that a run of bad records does not replay the same updates each time.


def require_finite(value: float) -> float:
    if not -HUGE <= value <= HUGE:
        raise ArithmeticError(f"the model gave {value}; if a feature is large, put StandardScaler() in front")
    return value


def _checked(prediction: object) -> object:
    if isinstance(prediction, float):
        require_finite(prediction)
    elif isinstance(prediction, dict):
        return {as_text(name): each if isinstance(each, str) else _checked(each) for name, each in prediction.items()}
    elif prediction is not None and not isinstance(prediction, int):
        raise TypeError(f"the model gave {shown(prediction)}, where a number is needed")
    return prediction


def _log_odds(proba: dict[Any, float]) -> float:
    p = min(max(proba.get(True, 0.0), 1e-6), 1.0 - 1e-6)
    return math.log(p / (1.0 - p))


def _with_probabilities(x: Row, base: Any) -> Row:
    if not base:
        return x
    row = x.copy()
    for label, p in base.items():
        row[f"pooled_{as_text(label)}"] = p
    return row
