"""Fuzz one parser with atheris, which the `fuzz` extra installs. A failing input is left in a file."""

import argparse
import importlib
import sys
import tempfile
from pathlib import Path

HEX = "\\x{:02x}".format


def vocabulary(target):
    """Coverage cannot see into a regular expression, so the fuzzer is given the marks that they look for."""
    marks = [
        "<private>",
        "</private>",
        "<!--",
        "-->",
        "\n---\n",
        "\n```\n",
        "\n## ",
        "\r\n",
        "\u2028",
        "\xa0",
    ]
    pieces = [piece for seed in target.seeds for piece in [*seed.split(), *seed.splitlines(keepends=True)]]
    return sorted({piece for piece in [*marks, *pieces] if len(piece.encode()) <= 64})


def main():
    parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
    parser.add_argument("name", nargs="?", help="a target; without one, they are listed")
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--slow", action="store_true", help="look for slow inputs instead; needs no atheris")
    options = parser.parse_args()
    if options.name and not options.slow:
        import atheris

        with atheris.instrument_imports(include=["keepd", "keepd_daemon"]):
            importlib.import_module("tests.fuzz.targets")
    from tests.fuzz.slow import slow_inputs
    from tests.fuzz.targets import TARGETS

    if options.name not in TARGETS:
        parser.exit(2 if options.name else 0, f"The targets are: {', '.join(TARGETS)}\n")
    target = TARGETS[options.name]
    if options.slow:
        sys.exit("\n".join(slow_inputs(target)) or 0)
    corpus = Path(tempfile.mkdtemp(prefix=f"keepd-fuzz-{options.name}-"))
    for number, seed in enumerate(target.seeds):
        (corpus / f"seed-{number}").write_bytes(seed.encode())
    words = corpus.with_suffix(".dict")
    words.write_text("".join(f'"{"".join(map(HEX, word.encode()))}"\n' for word in vocabulary(target)))
    flags = [
        f"-dict={words}",
        f"-max_total_time={options.seconds}",
        "-timeout=10",
        f"-artifact_prefix={corpus}/",
    ]
    atheris.Setup([sys.argv[0], *flags, str(corpus)], lambda data: target.check(data.decode(errors="ignore")))
    atheris.Fuzz()


main()
