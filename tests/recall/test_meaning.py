import re
import sqlite3

import pytest

from keepd import KeepdError
from tests.support.sandbox import missing, wait_for

pytestmark = pytest.mark.semantic

QUESTION = "automobile trouble"


def test_without_a_model_search_says_why(client, sandbox):
    client.add("fact", "Car", "The engine will not start.")
    assert "keepd model download" in client.search_page("engine").note
    assert not list(sandbox.home.rglob("*MiniLM*"))
    folder = sandbox.write("model/tokenizer.json", "{}").parent
    sandbox.write("model/model.onnx", "not a model")
    for setting, cause in [
        (folder, "not a sentence model"),
        (folder / "x", "does not hold"),
        ("../x", "neither"),
        ("false", "is false"),
    ]:
        sandbox.keepd("config", "set", "semantic_model", setting)
        page = client.search_page("engine")
        assert (page.mode, len(page.hits)) == ("lexical", 1) and cause in page.note


def test_a_failed_download_says_what_to_do(sandbox):
    done = sandbox.keepd("model", "download", env={"HF_HUB_OFFLINE": "1"}, status=1)
    assert "was not downloaded" in done.stderr and "a folder" in done.stderr


def test_the_real_model(client, sandbox, machine_env, monkeypatch, facts, titles):
    for name, value in machine_env.items():
        if re.fullmatch(r"HF_HUB_\w+|HF_ENDPOINT|SSL_CERT_\w+|\w+_CA_BUNDLE|(?i:\w+_proxy)", name):
            monkeypatch.setenv(name, value)
    entries = [
        ("2026-01-01", "Car", "The engine will not start."),
        ("2026-01-01", "Soup", "Add leeks and salt."),
    ]
    facts(*entries)
    assert titles(QUESTION) == []
    try:
        folder = client.model(download=True).folder
    except KeepdError as error:
        missing(error.message)
    wait_for(lambda: client.model().ready, 60)
    assert titles(QUESTION) == ["Car"] and client.search_page(QUESTION).mode == "hybrid"
    assert titles(QUESTION, kind="gotcha") == []

    old = client.add("fact", "Package manager", "We install dependencies with npm.")
    new = client.add("fact", "Installing packages", "Use pnpm to install dependencies.")
    assert [match.id for match in new.matches] == [old.id]
    assert titles("package manager npm")[:2] == ["Installing packages", "Package manager"]
    twin = client.add("fact", "Package installer", "Dependencies get installed through npm by us.")
    assert [(found.id, found.other) for found in client.check().concerns] == [(old.id, twin.id)]

    added = client.add("gotcha", "Dog", "The puppy barks at night.")
    assert wait_for(lambda: titles("noisy canine")) == ["Dog"]
    sandbox.keepd("forget", added.id)
    facts(entries[1])
    wait_for(
        lambda: titles(QUESTION) == titles("noisy canine") == [] and titles("vegetable broth") == ["Soup"]
    )

    # With every cached vector made the car's, the soup is found only if the cache is really used.
    sandbox.keepd("config", "set", "semantic_model", folder)
    sandbox.kill_daemon()
    (cache,) = sandbox.state.glob("vectors-*.sqlite3")
    assert b"leeks" not in cache.read_bytes()
    with sqlite3.connect(cache) as database:
        database.execute("UPDATE vectors SET vector = (SELECT vector FROM vectors ORDER BY rowid LIMIT 1)")
    assert wait_for(lambda: titles(QUESTION)) == ["Soup"]
    sandbox.kill_daemon()
    cache.write_bytes(b"damaged" * 1000)
    assert wait_for(lambda: titles("vegetable broth")) == ["Soup"]
