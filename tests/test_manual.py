import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize("name", ["python.md", "answers.md"])
def test_the_python_examples_run(name, capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("H2O_HOME", str(tmp_path))
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / name).read_text(encoding="utf-8"), re.DOTALL)
    exec("\n".join(examples), {})
    assert capsys.readouterr().out.strip()


def test_links_between_pages_lead_somewhere():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, section in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if section:
                headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
                assert section in [heading.lower().replace(" ", "-") for heading in headings], f"{page.name}: {section}"
