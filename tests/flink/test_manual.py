import os

import pytest
from support.flink import require_flink
from support.manual import Shell, blocks, sections

require_flink()

ENVIRONMENT = dict(os.environ)
"""From before any job. A mini-cluster's workers change this process's, so that no child of it can start Flink."""


@pytest.mark.heavy
def test_files_with_no_cluster(tmp_path):
    (script,) = blocks(sections("docs/flink.md")["Files, with no cluster"], "sh")
    printed = Shell(tmp_path, rows=500, env=ENVIRONMENT).run(script)
    assert "500 events" in printed
    assert "Written to out/flink by Flink" in printed
