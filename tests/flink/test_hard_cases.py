from support import hard_cases
from support.flink import environment, outputs_in, require_flink, write
from support.hard_cases import EVENTS, LABELS, LINEAR, MEAN

require_flink()

from beam_online.flink import learn_per_key


def test_two_learners_get_awkward_records_right(tmp_path):
    env = environment()
    events, labels = env.from_collection(EVENTS), env.from_collection(LABELS)
    for learner in (MEAN, LINEAR):
        write(learn_per_key(events, learner, labels, as_json=True), tmp_path / learner.name)
    with hard_cases.in_new_york():  # The workers are threads of this process.
        env.execute()
    hard_cases.assert_right(outputs_in(tmp_path / MEAN.name), outputs_in(tmp_path / LINEAR.name))
