"""Masking ordinary text, and text built to be slow, which must cost no more per byte as it grows."""

import time
from pathlib import Path

from bench.harness import Result
from keepd_daemon.text.credentials import mask

AWKWARD = (
    "token=",
    'password: "',
    "password is ",
    "sk-",
    "eyJabcdefgh",
    "://a:",
    "curl ",
    "-----BEGIN ",
    "aB1",
)


def seconds(texts):
    def once():
        started = time.process_time()
        for text in texts:
            mask(text)
        return time.process_time() - started

    return min(once() for _ in range(3))


def measure():
    pages = sorted((Path(__file__).parent.parent / "docs").glob("*.md"))
    paragraphs = [paragraph for page in pages for paragraph in page.read_text().split("\n\n")] * 10
    yield Result("masking the manual", sum(map(len, paragraphs)) / seconds(paragraphs) / 1e6, " MB/s")
    growth = {
        unit: seconds([unit * (80_000 // len(unit))]) / seconds([unit * (10_000 // len(unit))]) / 8
        for unit in AWKWARD
    }
    worst = max(growth, key=growth.get)
    yield Result("cost per byte at 8 times the size", growth[worst], at_most=2, detail=f"worst: {worst!r}")
