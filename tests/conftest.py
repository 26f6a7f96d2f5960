"""The built site, for the slow tests. Set BOOK_SITE to test one already built."""

import os
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted((ROOT / "docs").rglob("*.md"))
SUB_PATH = "/some/book/"


@pytest.fixture(params=PAGES, ids=lambda path: path.stem)
def any_page(request):
    """The source file of each page in turn."""
    return request.param


@pytest.fixture(
    params=[path for path in PAGES if path.parent.name in ("chapters", "labs")],
    ids=lambda path: path.stem,
)
def chapter(request):
    """The source file of each chapter and lab in turn."""
    return request.param


@pytest.fixture(scope="session")
def location():
    """From a page's source file to its folder in the site."""

    def of(source):
        page = source.relative_to(ROOT / "docs").with_suffix("")
        return "" if page.name == "index" else f"{page.as_posix()}/"

    return of


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    if built := os.environ.get("BOOK_SITE"):
        return Path(built).resolve()
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "-d", folder]
    subprocess.run(command, cwd=ROOT, check=True)
    return folder


@pytest.fixture(scope="session")
def address(site):
    """The site's home page, served on this machine under a sub-path."""

    class Handler(SimpleHTTPRequestHandler):
        def __init__(self, *args):
            super().__init__(*args, directory=site)

        def translate_path(self, path):
            inside = path.startswith(SUB_PATH)
            return super().translate_path(path[len(SUB_PATH) - 1 :] if inside else "/-")

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}{SUB_PATH}"
        server.shutdown()
