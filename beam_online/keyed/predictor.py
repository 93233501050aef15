"""The last stage's work: predict an event, score the prediction that was served against its label, and learn."""

import logging
from typing import Any

from beam_online.keyed.baselines import baselines_for
from beam_online.keyed.items import Served, Waiting
from beam_online.keyed.keeper import Keeper
from beam_online.keyed.member import Answer, Template, reason_for, require_finite
from beam_online.keyed.outbox import Outbox
from beam_online.keyed.rules import Rules
from beam_online.keyed.scores import Scores, Scoring, load_scores
from beam_online.keyed.times import END, START, iso, restored, stored
from beam_online.keyed.worker import Case
from beam_online.ml._core.describe import structure_of
from beam_online.ml._core.inputs import as_text
from beam_online.ml._core.state import dump_state, load_state
from beam_online.ml.base import tasks
from beam_online.ml.base.running import DriftDetector


class Lineup:
    """What every key's predictor starts from."""

    def __init__(self, stage: str, templates: list[Template], scoring: Scoring, drift: DriftDetector | None) -> None:
        self.stage = stage
        self.templates = templates
        self.task = templates[0].task
        self.is_supervised = self.task in tasks.SUPERVISED
        self.may_forecast = has_horizon(templates[0])
        self.scoring = scoring
        self.drift = drift
        self.drift_structure = None if drift is None else structure_of(drift)
        self.warned: set[str] = set()


def has_horizon(template: Template) -> bool:
    """Asked once, since asking at each event would run a pipeline's transformers twice."""
    try:
        return template.model._forecast({}) is not None
    except Exception:  # A step that insists on its features: then each event has to tell.
        return True


class Predictor(Keeper):
    def __init__(self, rules: Rules, key: str, lineup: Lineup) -> None:
        super().__init__(rules, key, lineup.stage, lineup.templates)
        self.is_last = True
        self.needs_features = True
        self.lineup = lineup
        self.baselines = baselines_for(lineup.task)
        self.drift = None if lineup.drift is None else lineup.drift.clone()
        self.interval: Scores | None = None
        self.interval_end = END
        self.reported_until = START
        self.total: Scores | None = None
        """Of the intervals that have ended."""

    def serve(self, case: Case, out: Outbox) -> Served:
        x = case.features
        n_learned = self.n_learned
        prediction, proba = self.champion.answer(x, case.base, n_learned > 0)
        record = {
            "key": case.key,
            "id": case.id,
            "time": out.iso(case.time),
            "prediction": prediction,
            "n_learned": n_learned,
        }
        if proba is not None:
            record["proba"] = {as_text(label): p for label, p in proba.items()}
        if case.record is not None:
            record["record"] = case.record
        if self.lineup.may_forecast:
            forecast = self.champion.model._forecast(x)
            if forecast is not None:
                record["forecast"] = [require_finite((case.base or 0.0) + value) for value in forecast]
        answers: list[Answer] | None = None
        if len(self.members) > 1:
            answers = [self._challenge(index, case, out) for index in range(1, len(self.members))]
            record["challengers"] = {name: answer[0] for name, answer in zip(self.lineup.scoring.challengers, answers)}
        if not self.lineup.is_supervised:
            self._learn_unsupervised(case, prediction, out)
        out.predictions.append(record)
        out.n_predictions += 1
        last = self.baselines.last() if case.present is None else case.present
        return Served(case.base, prediction, proba, last, self.baselines.mean(), answers)

    def _learn_unsupervised(self, case: Case, prediction: Any, out: Outbox) -> None:
        is_flagged = (
            self.lineup.task == tasks.ANOMALY and prediction is not None and self.champion.model._flags(prediction)
        )
        self._teach(case.features, None, None, case.time, out)
        if is_flagged:
            which = "an event" if case.id is None else f"event {case.id}"
            out.alert(self.key, case.time, "anomaly", f"{which} has the anomaly score {prediction:.6g}")

    def _challenge(self, index: int, case: Case, out: Outbox) -> Answer:
        try:
            return self.members[index].answer(case.features, case.base, self.n_learned > 0)
        except Exception as error:
            self._excuse(index, error, out)
            return None, None

    def _excuse(self, index: int, error: Exception, out: Outbox) -> None:
        """A challenger that fails sits that record out. The champion gives what it would give alone."""
        _, message = reason_for(error)
        out.n_challenger_errors += 1
        name = self.lineup.scoring.challengers[index - 1]
        if name not in self.lineup.warned:
            self.lineup.warned.add(name)
            logging.getLogger("beam_online").warning('the challenger "%s" skips records: %s', name, message)

    def learn(self, waiting: Waiting, target: object, time: int, out: Outbox) -> None:
        self._teach(waiting.features, target, waiting.served.base, time, out)

    def _teach(self, x: dict[str, Any], y: object, base: object, time: int, out: Outbox) -> None:
        if not self.update(x, y, base, time, out):
            return
        out.n_learned += 1
        for index in range(1, len(self.members)):
            try:
                self.members[index].learn(x, y, base)
            except Exception as error:
                self._excuse(index, error, out)

    def score(self, waiting: Waiting, target: object, time: int, out: Outbox) -> None:
        self.baselines.update(target)
        served = waiting.served
        prediction = served.prediction
        if prediction is None or prediction == {}:
            return
        if self.interval is None:
            # A label that comes after its own interval was reported counts in the next.
            self.interval = Scores(self.lineup.scoring)
            self.interval_end = self.rules.interval_end(max(time, self.reported_until))
            self.due = min(self.due, self.interval_end)
        self.interval.add(target, served)
        label_time = out.iso(time)
        out.scored.append(
            {
                "key": self.key,
                "id": waiting.id,
                "time": label_time if waiting.time == time else iso(waiting.time),
                "label_time": label_time,
                "prediction": prediction,
                "target": target,
            }
        )
        out.n_scored += 1
        if self.drift is not None:
            self.drift._update(_error(prediction, target))
            if self.drift._detected():
                message = f"the errors on {self.rules.names['target']} have changed, after {self.n_learned:,} updates"
                out.alert(self.key, time, "drift", message)

    def pass_time(self, time: int, out: Outbox) -> None:
        super().pass_time(time, out)
        if self.interval is not None and self.interval_end <= time:
            if self.total is None:
                self.total = Scores(self.lineup.scoring)
            self.total.merge(self.interval)
            out.others.append(("metrics", self.interval.row("key", self.key, self.interval_end, self.total)))
            out.report(self.interval_end, self.interval)
            self.reported_until = self.interval_end
            self.interval = None
            self.interval_end = END
        self.due = min(self.due, self.interval_end)

    def deadlines(self) -> list[int]:
        return [self.snapshot_due, self.interval_end]

    def resumed(self, out: Outbox) -> None:
        if self.total is not None:
            carried = Scores(self.lineup.scoring)
            carried.merge(self.total)
            out.report(START, carried)

    def dump(self) -> list[object]:
        scores = [None if part is None else part.dump() for part in (self.interval, self.total)]
        return [
            super().dump(),
            dump_state(self.baselines),
            [self.lineup.scoring.signature, stored(self.interval_end), self.reported_until, *scores],
            None if self.drift is None else [self.lineup.drift_structure, dump_state(self.drift)],
        ]

    def load(self, data: list[Any]) -> None:
        """Metrics and the detector are no part of the structure: where they have changed, they start again."""
        models, baselines, scores, drift = data
        super().load(models)
        load_state(self.baselines, baselines)
        signature, interval_end, reported_until, interval, total = scores
        self.reported_until = restored(reported_until)
        if signature == self.lineup.scoring.signature:
            self.total = None if total is None else load_scores(self.lineup.scoring, total)
            if interval is not None and interval_end is not None:
                self.interval = load_scores(self.lineup.scoring, interval)
                self.interval_end = restored(interval_end)
                self.due = min(self.due, self.interval_end)
        if self.drift is not None and drift is not None and drift[0] == self.lineup.drift_structure:
            load_state(self.drift, drift[1])


def _error(prediction: Any, target: Any) -> float:
    """The absolute error, or 1 for a wrong class; averaged over the outputs of a dict."""
    if isinstance(target, dict):
        total = 0.0
        for name, label in target.items():
            total += _error(prediction.get(name), label)
        return total / len(target)
    if isinstance(target, float):
        return float(abs(target - (prediction or 0.0)))
    return 0.0 if prediction == target else 1.0
