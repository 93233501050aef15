"""A job with no engine: the stages run one after the other, in memory."""

# Not compiled: its loops only hand items on.

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from beam_online.keyed.entry import NO_STAMP
from beam_online.keyed.forms import ELEMENT_TIME
from beam_online.keyed.outbox import EVENT, LABEL, OUTPUTS, Outbox
from beam_online.keyed.plan import Outputs, Plan
from beam_online.keyed.stage import Stage, resume_item


def replay(
    plan: Plan, rows: Iterable[Any], labels: Iterable[Any] | None, resume: Iterable[Mapping[str, Any]] | None
) -> Outputs:
    plan.check_bounded()
    if ELEMENT_TIME in (plan.definition.time, plan.definition.label_time):
        raise ValueError("replay has no element timestamps; take the time from a field, not ELEMENT_TIME")
    if isinstance(rows, str | bytes | Mapping) or hasattr(rows, "columns"):
        raise TypeError('replay takes an iterable of records; for a DataFrame, pass frame.to_dict("records")')
    if isinstance(resume, str) or hasattr(resume, "__fspath__"):
        raise TypeError("replay resumes from the `models` records of an earlier run, not from a folder")
    checkpoints: dict[Stage, list[tuple[str, bytes]]] = defaultdict(list)
    for record in resume or ():
        if record["checkpoint"] is not None:
            checkpoints[plan.stage_named(record["stage"])].append((record["key"], resume_item(record["checkpoint"])))

    out = Outbox()
    for row in rows:
        plan.entry.enter(EVENT, row, NO_STAMP, False, out)
    for label in () if labels is None else labels:
        plan.entry.enter(LABEL, label, NO_STAMP, False, out)
    for stage in plan.stages:
        keyed, out.forwarded = out.forwarded + checkpoints[stage], []
        _run(stage, keyed, out)
    if plan.overall is not None:
        _run(plan.overall, out.take_partials(), out)
    return outputs_of(out)


def _run(stage: Stage, keyed: list[tuple[str, bytes]], out: Outbox) -> None:
    groups: dict[str, list[bytes]] = defaultdict(list)
    for key, item in keyed:
        groups[key].append(item)
    keyed.clear()
    for key in sorted(groups):
        for _ in stage.run(key, groups.pop(key), out):
            pass


def outputs_of(out: Outbox) -> Outputs:
    records: dict[str, list[dict[str, Any]]] = {name: [] for name in OUTPUTS}
    records.update(predictions=out.predictions, scored=out.scored)
    for name, record in out.others:
        records[name].append(record)
    for name in ("predictions", "scored", "metrics", "alerts"):
        # Without its Z, a whole second sorts before its fractions.
        records[name].sort(key=lambda record: (record.get("label_time") or record["time"])[:-1])
    return Outputs(**records)
