"""A random word in no known place: a secret, unless its form or the text before it says what else it is."""

import base64
import re
import string

from keepd_daemon.text.credentials import values
from keepd_daemon.text.credentials.finder import Finder, Finding, Verdict

_CHARACTERS = string.ascii_letters + string.digits + "+/_-"
_REST = re.compile(r"[\w+/-]*+=*", re.A)
_STANDS_ALONE_AFTER = re.compile(r"""(?:\A|[\s"'`:,=(>*]|\\n)\Z""")
_STANDS_ALONE_BEFORE = re.compile(r"""\Z|[\s"'`,;&@)<*\\]|[.!?:](?!\w)""")
_SPEAKS_OF_SECRETS = re.compile(
    r"pass[wp]|\bpass\b|pwd?\b|secret|token|keys?\b|cred|auth(?!or\b|ors)|log ?in"
    r"|sign[ (]|secure|connect|crypt"
    r"|hmac|\buser|\broot\b|\badmin\b|@[a-z]| -[uap] |:5432:"
    r"|contraseña|mot de passe|senha|密码|パスワード|пароль"
)
_NAMES_A_SECRET = re.compile(r"\b(?:password|secret|token|api key|auth|login)s?\b[^/.]{0,40}\Z|curl .*-u \Z")
_NO_SECRET = re.compile(
    r"(?:(?:\b|_)(?:u?u?id|ids|sid|sha\d*|md5|h1|etag|nonce|commit|revision|ref|cursor"
    r"|request|trace|job|build|pod"
    r"|container|version|name|file|branch|base64|encoded|ssh-\w+|nistp\d+)|[a-z]id|hash"
    r"|digest|checksum|integrity"
    r"|fingerprint|address|(?:pub|public|publishable|page|continuation|idempotency|cache"
    r"|site|host|socket|edit)"
    r"[ _-]?(?:key|token))(?: is| was)?\W{1,6}\Z"
)
# Without talk of secrets nearby, these too are enough to leave a word alone.
_LABELS_AN_ID = re.compile(
    r"(?:(?:id|signature|order|invoice|record|document|doc|folder|object|item|message|event|run|task|session"
    r"|thread|transaction|tx|wallet|account|customer|deployment|slug|ticket|video|boundary|data|bytes"
    r"|content|sum\W+\w\d)s?"
    r"(?: is| was)?\W{1,6}|[?&/](?!code=|[tk]=)\w+=|\S{28} ?\r?\n)\Z"  # the last: a long URL, wrapped
)
_IN_A_BLOCK = re.compile(r"(?:-----|[a-z\d+/]{60})\s+\Z")  # of base64, such as a certificate
_LOGIN = re.compile(r"[a-z]{2,20}/(?=\w{1,200}+@)")  # user/password@host
_PATH_OR_ID = re.compile(r"^[a-z]{2,}[-_/]|[-_/][a-z]{3,}[-_/]|^[A-Z_]+_|^(?:Test|0x|sha\d+-|md5-)")
_ENCODED_TEXT = re.compile(r"AAAA[BCE]|eyJ|MII|iVBOR|/9j/|H4sI|UEsD|R0lG|Qm\w{44}$|(?i:abcdefg)")
_UNKNOWN = re.compile(r"[_-](?P<body>[A-Za-z\d]++)[\w-]*+", re.A)
_UNKNOWN_PREFIX = re.compile(r"(?<![\w/.+-])(?:[a-z][a-z\d]{1,9}[_-]){1,3}\Z")
_SECRET_PREFIX = re.compile(r"(?:^|[_-])(?:live|sk|key|pat|tok|token|secret|api)[_-]$")
_PUBLIC_PREFIX = re.compile(
    r"sha\d|(?:pk|pub|public|phc|toolu|srvtoolu|msg|req|resp|call|chatcmpl|rs|fc|cs|id"
    r"|file|run|user|org|price"
    r"|evt|thread|asst|session|trace|build|cache|tmp|test|sb_publishable)[_-]"
)


def _unknown_key(text: str, start: int) -> Finding | None:
    """Most providers follow one custom: a short prefix, then many random letters and digits."""
    match = _UNKNOWN.match(text, start)
    assert match
    prefix = _UNKNOWN_PREFIX.search(text, max(0, start - 34), start + 1)
    body = match["body"]
    if prefix and not _PUBLIC_PREFIX.match(prefix[0]) and values.is_random(body):
        is_mixed = not body.islower() and not body.isupper()
        if (is_mixed and len(body) >= 32) or (_SECRET_PREFIX.search(prefix[0]) and "cache" not in prefix[0]):
            return Finding(prefix.start(), match.end(), "an API key", Verdict.LIKELY)
    return Finding(start, match.end(), "", Verdict.HARMLESS)


def _read(text: str, cue: int) -> Finding:
    start = max(0, cue - 200) + len(text[max(0, cue - 200) : cue].rstrip(_CHARACTERS))
    rest = _REST.match(text, cue)
    assert rest
    end = rest.end()
    if login := _LOGIN.match(text, start):
        start = login.end()
    is_secret = 12 <= end - start <= 200 and _is_secret(text, start, end)
    return Finding(start, end, "a secret value", Verdict.LIKELY if is_secret else Verdict.HARMLESS)


def _is_secret(text: str, start: int, end: int) -> bool:
    """The cheap tests come first, since most such words are hashes or identifiers."""
    word = text[start:end]
    is_one_case = word.islower() or word.isupper()
    if (is_one_case and len(word) not in (32, 48, 64)) or not _STANDS_ALONE_BEFORE.match(text, end):
        return False
    before = text[max(0, start - 100) : start].lower()
    if len(word) == 24 and before[-3:].lstrip() == "s.":  # Vault's older tokens
        before = before[:-2]
    if not (_STANDS_ALONE_AFTER.search(before[-2:]) or text[end : end + 1] == "@"):
        return False
    if _PATH_OR_ID.search(word) or _ENCODED_TEXT.match(word):
        return False
    if is_one_case:
        is_secret = word.isalnum() and bool(_NAMES_A_SECRET.search(before))
    else:
        near = f"{before}\0{text[end : end + 40].lower()}"
        is_secret = bool(_SPEAKS_OF_SECRETS.search(near)) or _speaks_for_itself(word, before)
    is_secret = is_secret and values.is_random(word, share=0.45)
    return is_secret and not (
        _NO_SECRET.search(before[-40:]) or _IN_A_BLOCK.search(before) or values.is_harmless(word)
    )


def _speaks_for_itself(word: str, before: str) -> bool:
    """Too long to be chance, with no word in it, and not base64 of text or of data with a pattern."""
    if not 20 <= len(word) <= 100 or not values.is_random(word, 0.55) or _LABELS_AN_ID.search(before[-40:]):
        return False
    body = word.rstrip("=")
    data = base64.b64decode(body[: len(body) // 4 * 4].replace("-", "+").replace("_", "/"))
    return sum(byte < 128 for byte in data) < 0.9 * len(data) and len(set(data)) > 0.65 * len(data)


FINDERS = [
    Finder(r"[_-][A-Za-z\d]{20}", _unknown_key),
    # Changes of case and digits that come too close together for a word.
    Finder(r"[a-z][A-Z]+\d|\d[a-z]+[A-Z]|[A-Z][a-z]?\d+[A-Za-z]{2}|[a-z][A-Z]+[a-z][A-Z]|[\da-f]{32}", _read),
]
