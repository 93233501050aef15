import pytest
from support.flink import require_flink
from support.manual import Shell, blocks, sections

require_flink()


@pytest.mark.heavy
def test_files_with_no_cluster(tmp_path):
    (script,) = blocks(sections("docs/flink.md")["Files, with no cluster"], "sh")
    printed = Shell(tmp_path, rows=500).run(script)
    assert "500 events" in printed
    assert "Written to out/flink by Flink" in printed
