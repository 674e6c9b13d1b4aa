"""The Python examples of the README and the manual run."""

import re
from pathlib import Path

import pytest
from support import ROOT, python

EXAMPLES = {
    f"{page.name}-{index}": example
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
    for index, example in enumerate(re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(name: str, tmp_path: Path) -> None:
    ran = python("-c", EXAMPLES[name], cwd=tmp_path)
    assert ran.returncode == 0, ran.stderr
