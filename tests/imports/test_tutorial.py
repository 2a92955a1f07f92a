import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.program import ROOT, clean_environment


def test_the_tutorials_commands_work_as_pasted(tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    environment = clean_environment(PATH=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    done = subprocess.run(
        ["sh", "-ec", "".join(blocks)], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "rooftops/report/positive-evaluation-report.json").read_text())
    iou = report["intervals"]["results"]["candidate"]["pixel_iou"]
    assert (report["samples"], iou["clusters"]) == (36, 12)
    assert 0.3 < iou["ci"][0] < iou["estimate"] < iou["ci"][1]
