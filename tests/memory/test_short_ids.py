"""The start of an id names an entry, as it names an item under review."""

from itertools import pairwise

import pytest

from keepd import KeepdError


def test_show_forget_and_undo_take_the_start_of_an_id(client, enabled):
    fact = client.add("fact", "Tides", "They turn.")
    enabled.write(enabled.memory / "guide.md", "# Guide\nRead me.")
    for whole in (fact.id, client.list("document")[0].id):
        assert client.show(whole[:6].upper()).id == client.forget(whole[:6]).id == whole
        with pytest.raises(KeepdError, match="no entry"):
            client.show(whole[:6])
        assert enabled.json("forget", "--undo", whole[:6])["id"] == whole
    assert "no entry" in enabled.keepd("show", fact.id[:3], status=1).stderr


def test_an_ambiguous_start_and_a_purge_need_more(client, enabled):
    facts = "".join(f"## [2026-01-01] Berth {number}\n" for number in range(1000))
    enabled.write(enabled.memory / "project/facts.md", facts)
    ids = sorted(entry.id for entry in client.list("fact"))
    shared = next(one[:4] for one, other in pairwise(ids) if one[:4] == other[:4])
    for command in ("show", "forget"):
        assert "Give more of the id" in enabled.keepd(command, shared, status=1).stderr
    assert ids[0] in enabled.keepd("forget", "--purge", ids[0][:8], status=1).stderr
    assert len(client.list("fact")) == 1000
