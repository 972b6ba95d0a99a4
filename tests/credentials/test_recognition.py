"""What is masked, what is refused, and what is left as written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keepd_daemon.text.credentials import MASK, credential_kinds, find_credential, mask, masking_also
from tests.credentials.made_up import filled, templates

SEEDS = range(20)


def is_hidden(template, seed):
    text, secrets = filled(template, seed)
    assert secrets
    masked = mask(text)
    return not any(
        secret[at : at + 6] in masked for secret in secrets for at in range(max(1, len(secret) - 5))
    )


@pytest.mark.parametrize("template", templates("secrets"))
def test_a_secret_is_masked(template):
    # Now and then a short random value reads like a word.
    assert sum(is_hidden(template, seed) for seed in SEEDS) >= len(SEEDS) - 1
    assert not find_credential(mask(filled(template)[0]))


@pytest.mark.parametrize("template", templates("harmless"))
def test_a_near_miss_is_left_as_written(template):
    for seed in SEEDS:
        text, _ = filled(template, seed)
        assert mask(text) == text and not credential_kinds(text) and not find_credential(text)


@pytest.mark.parametrize(
    "template, left",
    [
        ("Größe ✓ 𝄞 TOKEN=¤a24 später", "Größe ✓ 𝄞 TOKEN=[masked] später"),
        ('{"password": "¤a24", "user": "ada"}', '{"password": "[masked]", "user": "ada"}'),
        ("The password is ¤a24. Keep it.", "The password is [masked]. Keep it."),
        ("db://app:¤a24@db/x?to=a@b", "db://app:[masked]@db/x?to=a@b"),
        ("get /x?token=¤a24&page=2", "get /x?token=[masked]&page=2"),
        ("-----BEGIN PRIVATE KEY-----⏎¤b64⏎¤b64⏎⏎Then we deployed.", "[masked]\n\nThen we deployed."),
        ("TOKEN=¤a24<private>a b</private> c", "TOKEN=[masked]<private> b</private> c"),
    ],
)
def test_nothing_else_is_lost(template, left):
    assert mask(filled(template)[0]) == left


@pytest.mark.parametrize(
    "template, is_sure",
    [
        ("ghp_¤a36", True),
        ("API_TOKEN=¤a24", True),
        ("postgres://app:¤a24@db/x", True),
        ("-----BEGIN PRIVATE KEY-----⏎¤b64", True),
        ("POSTGRES_PASSWORD=postgres", False),
        ("db_password: correct-horse-battery", False),
        ("key=¤a24", False),
    ],
)
def test_only_what_is_surely_a_secret_is_refused(template, is_sure):
    text, _ = filled(template)
    assert credential_kinds(text) and bool(find_credential(text)) == is_sure


def test_own_patterns_hold_for_their_work_alone():
    text = "é" * 5000 + " tür-1234 and badge ä77, ✓"
    with masking_also(lambda: [r"tür-\d+", r"badge (?P<secret>[^\s,]+)"]):
        assert mask(text) == "é" * 5000 + f" {MASK} and badge {MASK}, ✓"
        assert find_credential(text) and not find_credential(mask(text))
    assert mask(text) == text


PIECES = [
    *"\"'`\\=: \n@/é\ud800",
    "password",
    "TOKEN",
    "://",
    "eyJabcdefgh",
    "ghp_",
    "Zq7x9Kp2",
    " is ",
    "curl -u",
]


@settings(derandomize=True)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_whatever_is_masked_is_named(text):
    assert (mask(text) != text) == bool(credential_kinds(text))
