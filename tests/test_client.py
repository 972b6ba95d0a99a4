"""`help(keepd.Client)` explains every method."""

import inspect

import keepd
from keepd_protocol.knowledge import EntryView


def test_every_method_has_a_docstring():
    methods = dict(inspect.getmembers(keepd.Client, inspect.isfunction))
    assert "search" in methods
    assert [name for name, method in methods.items() if name[0] != "_" and not method.__doc__] == []


def test_every_method_has_a_readable_signature():
    signatures = {
        name: inspect.signature(method)
        for name, method in inspect.getmembers(keepd.Client, inspect.isfunction)
    }
    assert signatures["list"].return_annotation == list[EntryView]
