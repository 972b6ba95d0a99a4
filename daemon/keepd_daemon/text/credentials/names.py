"""Judging a name by itself: what kind of value does it promise?"""

import re
from enum import IntEnum
from functools import lru_cache

# Every name that promises anything holds one of these.
CUE = (
    r"(?i:pass|pw|psk|secret|token|key|cred|auth|salt|pepper|dsn|sess|sid|sig|cookie|jwt|hmac|mnemonic|seed"
    r"|licen[sc]e|bearer|pat\b|pin\b)"
)


class Promise(IntEnum):
    NOTHING = 0
    PERHAPS = 1  # `key`, `auth`: a secret only if long and random
    TOKEN = 2  # made by a machine
    SECRET = 3  # may be made up by a person, but may also name a stored one
    PASSWORD = 4


_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_KEY_KINDS = (
    "api|access|private|priv|service|secret|auth|signing|encryption|master|licen[sc]e|app|account|client"
    "|subscription|admin|shared|deploy|role|consumer|session|hmac|aes|jwt|write|crypto|ssh|unseal|recovery"
)
# Each is matched against the name's words, in lower case with a space between them.
_PROMISES = [
    (
        Promise.PASSWORD,
        r"[a-z]*pass ?(?:wor[dt]|wd|phrase|code)"
        r"|(?:db|ssh|require|store|key|admin|root|user|smtp|bind|pg|[a-z]*(?:sql|mail|ftp))?(?:pass|pwd?)"
        r"|psk|pin|mnemonic|seed phrase|masterauth|rediscli auth",
    ),
    (Promise.SECRET, r"secret key(?: base)?|[a-z]*secret(?:key)?"),
    (Promise.TOKEN, rf"[a-z]*token|(?:{_KEY_KINDS}) ?key|credentials?|creds|bearer|pat|authorization"),
    (
        Promise.PERHAPS,
        r"key|(?:api )?keys|tokens|secrets|passwords|auth|salt|pepper|dsn|cookie|jwt|hmac|sig|signature"
        r"|licen[sc]e|session$|sessionid|[a-z]+sess(?:ion)?id|connect sid|t?otp seed",
    ),
]
_PATTERNS = [(promise, re.compile(rf"\b(?:{words})\b")) for promise, words in _PROMISES]
_ABOUT_A_SECRET = re.compile(
    r"\b(?:ur[il]|endpoint|host|port|file|filename|path|dir|name|ids?|ref|arn|ttl|timeout"
    r"|expir\w+|lifetime|age"
    r"|len|length|size|count|limit|budget|type|kind|format|field|header|param|prefix|env"
    r"|var|label|prompt|hint"
    r"|policy|rules?|regex|pattern|algorithm|alg|method|mode|version|hash|digest|sha|fingerprint|checksum|address"
    r"|stdin|command|cmd|provider|helper|store|manager|error|message|usage|scope|issuer|at|placeholder)\b"
)
_NO_SECRET = re.compile(
    r"\b(?:(?:pad|[eb]os|unk|sep|cls|mask|stop|start|end|max|min|num|next|page|continuation|cancel\w*|design"
    r"|cursor|sync|idempotency|partition|sort|cache|primary|foreign|row|object|hash|range|routing|dedup\w*"
    r"|public|pub|publishable|site|host|gpg|socket|edit|recv|commit|lookup|unique|group|storage|issue"
    r"|project|translation) ?"
    r"(?:key|token)s?"
    r"|export secret keys?|(?:first|second|single|multi|render|compiler|tests?|by) pass"
    r"|old ?pwd|git sig\w*)\b"
)
_VARIANT = re.compile(
    r"(?: (?:prod|production|staging|stage|dev|test|live|local|eu|us|old|new|value|plain|raw|v|str|confirm))*"
)


@lru_cache(maxsize=2048)
def promise_of(name: str) -> Promise:
    words = " ".join(_WORD.findall(name)).lower()
    if _NO_SECRET.search(words) or name.lower().endswith(("1password", "user.signingkey")):
        return Promise.NOTHING
    if name == "PASS":  # what test runners print
        return Promise.PERHAPS
    for promise, pattern in _PATTERNS:
        if matches := list(pattern.finditer(words)):
            rest = words[matches[-1].end() :]
            if not _ABOUT_A_SECRET.search(rest):
                if _VARIANT.fullmatch(rest):
                    return promise
                says_whose = matches[-1][0] == "password" and rest.count(" ") == 1  # `PASSWORD_ADMIN`
                return Promise.TOKEN if says_whose else Promise.PERHAPS
    return Promise.NOTHING
