"""The manual's recipe for Python runs as it stands."""

import subprocess
import sys
from pathlib import Path


def test_the_recipe_runs() -> None:
    root = Path(__file__).parents[3]
    page = (root / "docs/recipes.md").read_text(encoding="utf-8")
    code = page.split("```python")[1].split("```")[0]
    assert "assert" in code
    subprocess.run([sys.executable, "-c", code], cwd=root, check=True)
