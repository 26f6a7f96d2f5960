"""Commands for authors."""

import argparse
from pathlib import Path

from literate.preview import preview
from literate.update import update


def markdown_file(argument: str) -> Path:
    path = Path(argument)
    if path.suffix != ".md" or not path.is_file():
        raise argparse.ArgumentTypeError(f"{argument} is not a Markdown file")
    return path


def main(arguments: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m literate", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)

    command = commands.add_parser("update", help="rewrite output fences, for review")
    command.add_argument("pages", nargs="+", type=markdown_file, metavar="PAGE")

    command = commands.add_parser("figures", help="draw and measure one page")
    command.add_argument("page", type=markdown_file, metavar="PAGE")
    command.add_argument("--out", type=Path, required=True, metavar="DIR")

    options = parser.parse_args(arguments)
    if options.command == "update":
        passed = [update(page) for page in options.pages]
        return 0 if all(passed) else 1
    return 0 if preview(options.page, options.out) else 1


if __name__ == "__main__":
    raise SystemExit(main())
