"""The examples of docs/workspaces.md, and the ready-made environment."""

import base64
import json
import re
import subprocess
import sys
import textwrap

import pytest

from nsjudge.local import shared_judge
from nsjudge.toolchains import ToolchainId
from tests.support import ROOT, install
from tests.support.server import Server

pytestmark = pytest.mark.extended

PNG = b"\x89PNG\r\n"
EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/workspaces.md").read_text(), re.DOTALL)
OPEN_REPORT = """
import docx
report = docx.Document("report.docx")
(chart,) = report.inline_shapes
image = report.part.related_parts[chart._inline.graphic.graphicData.pic.blipFill.blip.embed]
print(image.content_type, [p.text for p in report.paragraphs if p.text])
"""


def python(code, folder, **variables):
    options = {"cwd": folder, "env": variables, "capture_output": True, "text": True}
    done = subprocess.run([sys.executable, "-c", code], check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def roomy():
    with Server(languages=["python"], warm_workspaces=1) as server:
        install("python+analysis")  # while it runs
        yield server


def test_a_csv_becomes_a_document_with_a_chart(roomy, tmp_path):
    (tmp_path / "sales.csv").write_text("month,sales\nJan,10\nFeb,14\nMar,9\n")

    printed = python(EXAMPLES[0], tmp_path, NSJUDGE_URL=roomy.url)

    assert printed == "3\n['chart.png'] 1\n['report.docx']\n"
    toolchain = shared_judge().toolchains.get(ToolchainId("python", "analysis"))
    (libraries,) = (m.source for m in toolchain.run_spec.mounts if m.target == "/libraries")
    opened = subprocess.check_output(
        [toolchain.definition.run.command[0], "-B", "-c", OPEN_REPORT],
        cwd=tmp_path,
        env={"PYTHONPATH": libraries},
    )
    assert opened == b"image/png ['Sales', 'In all: 33']\n"
    assert roomy.client.workspaces() == []


def test_the_playground_example_answers_a_prompt(host, tmp_path):
    start = "import nsjudge; w = nsjudge.Client().workspace(timeout_seconds=60)\n"

    assert python(start + EXAMPLES[1], tmp_path, NSJUDGE_URL=host.url) == "Name? Hello, Ada\n"


def test_figures_come_back_once_each(roomy):
    with roomy.client.workspace(environment="analysis") as workspace:
        shown = workspace.run(
            "import matplotlib.pyplot as plt\nplt.plot([1, 2]); plt.show()\nplt.plot([2, 1]); plt.gcf()"
        )
        loose = workspace.run("from matplotlib.figure import Figure\nf = Figure(); f.gca(); f")
        failed = workspace.run("plt.plot([1]); 1 / 0")
        broken = workspace.run("plt.title(r'$\\nonsense$')")
        command = workspace.command(
            ["python", "-c", "import matplotlib.pyplot as p; p.gca(); p.show()"]
        )

        assert [figure.content[:6] for figure in shown.figures] == [PNG, PNG]
        assert (shown.stderr, shown.figures[0] != shown.figures[1]) == ("", True)
        assert (len(loose.figures), len(failed.figures)) == (1, 1)
        assert (broken.error.name, broken.figures) == ("ValueError", [])
        assert (command.verdict, command.stderr) == ("completed", "")
        assert workspace.run("1").figures == []


def test_the_environment_writes_sheets_slides_and_pdfs(roomy):
    code = """
        import pandas, pptx
        from reportlab.pdfgen.canvas import Canvas
        pandas.DataFrame({"n": [1, 2]}).to_excel("a.xlsx")
        pptx.Presentation().save("b.pptx")
        Canvas("c.pdf").save()
        int(pandas.read_excel("a.xlsx").n.sum()), pandas.Timestamp(0, tz="Asia/Tokyo").hour"""

    with roomy.client.workspace(environment="analysis") as workspace:
        result = workspace.run(textwrap.dedent(code))

    assert (result.value, result.stderr) == ("(3, 9)", "")
    assert [file.path for file in result.changed_files] == ["a.xlsx", "b.pptx", "c.pdf"]


def test_tables_pictures_and_ipythons_objects_are_displayed(roomy):
    code = """
        import pandas, PIL.Image, scipy, sklearn
        from IPython.display import HTML, display
        frame = pandas.DataFrame({"n": range(500), "day": pandas.Timestamp(0), "x": float("nan")})
        display(HTML("<b>x</b>"), PIL.Image.new("RGB", (1, 1)), frame.head(1).style)
        print(frame.head(1).to_markdown())
        frame"""
    with roomy.client.workspace(environment="analysis") as workspace:
        result = workspace.run(textwrap.dedent(code))

    html, picture, styled, frame = (shown.data for shown in result.displays)
    table = json.loads(frame["application/vnd.dataframe+json"])
    assert (html["text/html"], base64.b64decode(picture["image/png"])[:6]) == ("<b>x</b>", PNG)
    assert (table["n"], table["day"][0][:10], table["x"][0]) == (
        list(range(500)),
        "1970-01-01",
        None,
    )
    assert "<table" in styled["text/html"] and result.stdout.startswith("|")
