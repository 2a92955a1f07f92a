import json
import re
import shlex

from tests.support.program import ROOT


def test_the_tutorials_commands_work_as_pasted(jobs, tmp_path):
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
    for line in "".join(blocks).replace("\\\n", "").splitlines():
        program, *arguments = shlex.split(line)
        if program == "cd":
            jobs = jobs.using(jobs.folder.joinpath(*arguments))
        else:
            assert program == "holdout-jobs"
            jobs(*arguments)
    report = json.loads((tmp_path / "rooftops/report/positive-evaluation-report.json").read_text())
    iou = report["intervals"]["results"]["candidate"]["pixel_iou"]
    assert (report["samples"], iou["clusters"]) == (36, 12)
    assert 0.3 < iou["ci"][0] < iou["estimate"] < iou["ci"][1]
