"""The privacy filter and credential masking."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from keepd_daemon.text.cleaning import captured, table_cell
from keepd_daemon.text.credentials import MASK, credential_kinds, mask
from keepd_daemon.text.privacy import markup_warning, public_file, unclosed_line

# Built from parts, so that no scanner mistakes this file for a leak.
SECRET = "Zq7" + "x9Kp2" * 7


@pytest.mark.parametrize(
    "text, visible",
    [
        ("a\n  <private>\nb\n<!-- @tag: b -->\n  </private>\nc", "a c"),
        ("a <private>b</private> c <private>d</private> e", "a c e"),
        ("a\n<private>\nb\nc", "a"),
        ("a <private>b <private>c</private> d</private> e", "a d e"),
        ("a <private></private> b", "a b"),
        ("```\n<private>a</private>\n```", "``` ```"),
        ("<PRIVATE>a</PRIVATE> b <private why='x'>c", "b"),
        ("<private>a</PRIVATE> b <Private >c</ private> d", "b d"),
        ("ssh -i <private key> host", "ssh -i <private key> host"),
        ("Use `<private>` here. <private>a</private> b", "Use `<private>` here. b"),
        ("From `<private>` to `</private>` is hidden", "From `<private>` to `</private>` is hidden"),
        ("Run `grep '<private>' notes.md` first", "Run `grep '<private>' notes.md` first"),
        ("a `<private>b</private>` c", "a `` c"),
        ("`a`<private>`b`</private>`c`", "`a``c`"),
        ("it`s <private>b `c`\n\nd</private> e", "it`s e"),
        ("<private>End with `</private>`, a</private> b", "b"),
        ("Use `<private>`\n\n## Next\na </private> b", "Use `<private>` ## Next a b"),
        ("---\nprivate: false # really\n---\na", "--- private: false # really --- a"),
        ("---\ntitle: private: true\n---\na", "--- title: private: true --- a"),
        ("a\n\n---\nprivate: true\n---", "a --- private: true ---"),
        ("---\n\nA rule, then prose.", "--- A rule, then prose."),
    ],
)
def test_blocks(text, visible):
    assert " ".join(public_file(text).split()) == visible


@pytest.mark.parametrize(
    "front_matter",
    [
        "---\nprivate: true\n---",
        "---\nPrivate: 'TRUE'\n---",
        '--- \n"private" : yes # ok\n---',
        "\n\n---\n" + "key: value\n" * 30 + "private: true\n---",
        "# A title\n\n---\nprivate: true\n---",
        "---\n{a: 1, private: true}\n---",
        "---\nprivate: [tru\n---",
        "---\nprivate:\n  true\n---",
        "---\nprivate: false\nprivate: true\n---",
        "---\nprivate: true",
        "---\n\nprivate: true",
        "---\n# why\nprivate: true",
        "\ufeff---\r\nprivate: true\r\n---\r",
    ],
)
def test_a_private_or_doubtful_file_shows_nothing(front_matter):
    assert public_file(f"{front_matter}\nBody") == captured(f"{front_matter}\nBody", 100) == ""


def test_unclosed_front_matter_hides_a_file_but_not_a_reply():
    text = "---\nSummary: the cache works"
    assert (public_file(text), captured(text, 100)) == ("", text)


def test_misleading_markup_is_pointed_out():
    assert "line 2 hides nothing" in markup_warning("a\n<private note>b")
    assert "line 3 is never closed" in markup_warning("<private></private>\n\n<private>")
    assert markup_warning("<private><PRIVATE></private> and a <private-key>") is None


@given(st.lists(st.sampled_from(["<private>", "</private>", "<pri", "vate>", "\n", "a", "\0"])).map("".join))
def test_lines_keep_their_numbers_and_captured_text_opens_no_block(text):
    assert public_file(text).count("\n") == text.count("\n")
    assert "<private>" not in captured(text, 1000)


QUOTING_TOKENS = ["<private>", "</PRIVATE>", "`<private>`", "`</private>`", "`", " ", "\n", "a"]


@given(st.lists(st.sampled_from(QUOTING_TOKENS)).map("".join), st.integers(1, 80))
def test_captured_text_with_quoted_tags_leaves_no_block_open(text, limit):
    assert unclosed_line(captured(text, limit)) is None
    assert unclosed_line(table_cell(captured(text, limit))) is None


@given(*[st.lists(st.sampled_from(["`", "``", " ", "\n", "a", "`<private>`"])).map("".join)] * 2)
def test_no_backtick_exposes_a_block(before, after):
    assert "wombat" not in public_file(f"{before}<private>{after} wombat </private>{after}")


@pytest.mark.parametrize(
    "template",
    [
        "sk-ant-api03-{}",
        "key sk-{} here",
        "ghp_{}",
        "xoxb-{}",
        "AIza{}",
        "sb_secret_{}",
        "eyJhbGciOiJI.eyJzdWIiOiIx.{}",
        "curl -H 'Authorization: Bearer {}' x",
        "Authorization: Basic {}==",
        "x-api-key: {}",
        "postgres://app:{}@db/x",
        "redis://:p@{}@db",
        "-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----",
        "-----BEGIN OPENSSH PRIVATE KEY-----\n{}",
        "export AWS_SECRET_ACCESS_KEY={}",
        'DB_PASSWORD="two {} words" make',
        "STRIPE_KEY={} PGPASSWORD={}",
        "get /x?access_token={}&page=2",
        '{{"client_secret": "{}"}}',
        "password = '{}'",
        "deploy --token {}",
        "curl -s -u admin:{} x",
        "mysql -u root -p{}",
        'curl -d "{{\\"password\\": \\"{}\\"}}" x',
        "Protocol=https;AccountKey={}==;Suffix=x",
        "aws configure set aws_secret_access_key {}",
        "docker login -u ci -p {} x",
        "sshpass -p {} ssh x",
        "deploy --token \\\n  {}",
        "curl x \\\n  -s \\\n  -u admin:{}",
        "curl x --user \\\n  admin:{}",
        "mysql -u root \\\n  -p{}",
    ],
)
def test_credentials_are_masked_wherever_the_text_is_cut(template):
    text = template.format(SECRET, SECRET)
    assert MASK in mask(text) and not credential_kinds(mask(text))
    assert not any("Zq7" in captured(text, limit) for limit in range(1, len(text) + 1))


@pytest.mark.parametrize("text", ["docker login x && docker run -p 8080:80 y", "sshpass -e ssh -p 2222 x"])
def test_a_port_is_no_password(text):
    assert mask(text) == text


@pytest.mark.parametrize("text", ["PASSWORD=hunter", "TOKEN=1234567", "SECRET=my-secret-value-1"])
def test_weak_secrets_are_masked_too(text):
    assert MASK in mask(text)


@pytest.mark.parametrize(
    "text",
    [
        "Use a bearer token, and keep the password in the vault.",
        "Set API_KEY=$MY_KEY or TOKEN=${TOKEN} or SECRET=<your secret>.",
        'token = os.environ["TOKEN"]; password=get_password()',
        "max_tokens=4096, MAX_TOKENS=200000, token_budget: standard, sort_key=name",
        "the task-management-dashboard-v2-rollout and sk-learn-compatible-estimators",
        "ssh://git@host:22/repo and http://localhost:8080/a@b",
        "PWD=/home/dev/code and commit 3f11db50e6e545d5906ac0fa8d3dc058",
        "if password == other: pass",
        "The token: expires after 15 minutes. PRIMARY_KEY=id, CACHE_KEY=user",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask(text) == text
