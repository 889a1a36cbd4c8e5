"""The manual's recipe for Python runs as it stands."""

from pathlib import Path


def test_the_recipe_runs(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[3])
    page = Path("docs/recipes.md").read_text(encoding="utf-8")
    names: dict[str, object] = {}
    exec(page.split("```python")[1].split("```")[0], names)
    assert "model" in names
