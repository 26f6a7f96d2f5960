"""A scratch book that uses the project's own MkDocs settings."""

import json
import re
from concurrent.futures import Executor, Future
from pathlib import Path

import pytest
from mkdocs.commands.build import build
from mkdocs.config import load_config

from literate import workers

ROOT = Path(__file__).parents[2]


class AtOnce(Executor):
    def submit(self, function, *arguments):
        future = Future()
        future.set_result(function(*arguments))
        return future


class ScratchBook:
    def __init__(self, folder, capsys):
        self.folder = folder
        self.capsys = capsys
        settings = {
            "INHERIT": str(ROOT / "mkdocs.yml"),
            "nav": None,
            "theme": {"custom_dir": str(ROOT / "src/literate/theme")},
            "hooks": [str(ROOT / "src/literate/hook.py")],
            "plugins": ["search"],
            "extra": {"library": ["library"]},
            "watch": ["library"],
        }
        self.write("mkdocs.yml", json.dumps(settings))
        self.write("pytest.ini", "[pytest]\nliterate_docstrings = library\n")
        (folder / "library").mkdir()

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    def pytest(self, *arguments):
        """Run pytest in this process; give its exit code and what it printed."""
        # That plugin would search this whole process for garbage, several times.
        plugins = ["-p", "literate.plugin", "-p", "no:unraisableexception"]
        code = pytest.main([*plugins, "-q", *arguments])
        return code, self.capsys.readouterr().out

    def build(self):
        """What `mkdocs build --strict` does, in this process."""
        build(load_config(str(self.folder / "mkdocs.yml"), strict=True))

    def article(self, name="index.html"):
        return re.search(r"<article.*</article>", self.read(f"site/{name}"), re.S)[0]


@pytest.fixture
def scratch_book(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("ONLY_PAGES", raising=False)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.setattr(workers, "_runs", {})
    return ScratchBook(tmp_path, capsys)


@pytest.fixture
def quick_book(scratch_book, monkeypatch):
    """A scratch book whose pages run in this process, which saves a second a build."""
    monkeypatch.setattr(workers, "_pool", lambda jobs: AtOnce())
    return scratch_book
