"""Judging a value by itself: is it random, chosen by a person, or only standing for a secret?"""

import re
from itertools import pairwise

from keepd_daemon.text.credentials.finder import Verdict

JUDGED_CHARACTERS = 200

# Each letter, then those that commonly follow it in English and in identifiers.
_FOLLOWERS = (
    "a:bcdfgiklmnprstuvwxy b:aeijlorsuy c:acehiklorstuy d:abdeilorsuy e:abcdefglmnpqrstvwxy f:aefilortuy"
    " g:aeghilnorsu h:aeimortu i:abcdefglmnoprstvxz j:aeosuw k:aeinsu l:adefilopstuvy m:abdeilmopsuy"
    " n:acdefgiklnopstuvy o:abcdfgiklmnoprstuvwx p:adehiloprstuy q:lu r:acdefgiklmnorstuvy s:acehiklopqstuwy"
    " t:acehilmoprstuy u:abcdefgilmnprst v:aeio w:aehinorst x:aceipt y:elmnopst z:aeio"
)
_COMMON_PAIRS = {entry[0] + second for entry in _FOLLOWERS.split() for second in entry[2:]}
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_HEX = re.compile(r"(?i)(?:0x)?(?=[\d-]*+[a-f])[\da-f]{8}[\da-f-]{4,}")
_PLACEHOLDER = re.compile(
    r"\$(?:[A-Z_][A-Z\d_]*|[a-z_]+(?:[A-Z][a-z]+)*\d?|\d|env:\w+)(?:$|[-/:.@$\[ ,;)].*)|[$#%]\(?[({].*"
    r"|\{(?:.*[}\s\x22':].*|[a-z_.]*(?:[A-Z][a-z]{2,})*|[A-Z_]*|[{%].*|\w+[.(\[].*)"
    r"|<(?![A-Za-z\d]*\d[A-Za-z])[^>]*>.*|<[\w<=%-]*|%\w+%|%[a-z]|[@:!*&][a-z_]+|\*\*[A-Za-z]+"
    r"|![A-Z][a-z]+|__\w+__|@\w+@|\\[\d(].*|\[(?![A-Za-z\d]*\d[A-Za-z])[\w -]*\]?"
    r"|.*(?:\[masked|\$\{|\{\{|\$\([a-z]{2}|\.\.\.|…|\*\*\*|•|xxxx|XXXX|EXAMPLE"
    r"|\.[*+][)?]|\[\^|\\[Swd][+*]).*"
    r"|(?i:(?:.*[^a-z])?(?:your|example|placeholder|redacted|dummy|fake|sample|todo|tbd|here|insert|replace"
    r"|change[_-]?(?:me|it|this)|x{3})(?:[^a-z].*)?|your[a-z]*|(?:my|the|some|new|old|test|mock)?[_-]?"
    r"(?:api|access|secret|auth)?[_-]?(?:pass(?:word|wd)?|pwd?|secret|token|key|value)s?)"
    r"|[A-Z][A-Z\d]*(?:_[A-Z]+\d?)+|[\W_]*|[0-]+"
)
_PLACE = re.compile(
    r"[a-z][a-z\d+]*://.*|(?:arn|vault|file|env|op|ssm|secretsmanager|classpath):.*|(?:~|\.\.?)/.*|[A-Z]:\\.*"
    r"|/?(?:[a-z.][a-z\d_.-]*/)+(?:[a-z\d_.-]*|[A-Z_]+|(?:[A-Z]?[a-z]{2,}+)++)"
    r"|/(?:Users|home|tmp|var|etc|run)\b.*|/[a-z-]+"
    r"|[\w./-]*\.(?:json|ya?ml|toml|txt|pem|key|crt|p12|jks|env|md|py|[jt]sx?|go|rs|sh"
    r"|conf|pub|gz|zip|csv|log|png|pdf|html|com|org|io)"
    r"(?::\d+)*|[\w.+-]+@[a-z\d.-]+\.[a-z]{2,}"
)
_QUANTITY = re.compile(
    r"(?i)[~<>+-]?\d[\d.,_]{0,8}[ -]?(?:[kmg]b?|m?s|[hdw%]|min|bits?|bytes?|chars?|days?|px|r?em)"
    r"|v?\d+(?:\.\d+)+\S*|\d{4}-\d\d-\d\d.*|\d{1,3}(?:[,_]\d{3})+|#[\da-f]{3,8}|\d+[-/]\d+\w{0,5}"
)
_CODE = re.compile(
    r"[&*!(\[@$]{0,2}(?P<head>[A-Za-z_]\w*)(?:(?:[?!]?\.|::|->)[A-Za-z_]\w*)*(?:[?!]?|!?[(\[<{].*)"
)
_TECHNICAL = re.compile(
    r"(?i)(?:argon2|[bs]crypt|pbkdf2|sha-?\d|md5|aes|rsa|(?:ssh-)?ed25519|x25519"
    r"|[hre]s\d{3}|hmac|base\d\d|utf-?\d"
    r"|oauth|u?int\d|float\d|bytes\d|varchar|x509|pkcs|scram|uuid|2fa|1password|secp\d|chacha|k8s|auth0)"
    r"[\w-]{0,14}"
)
_PLAIN_WORDS = re.compile(
    r"(?i)string!|true|false|null|nil|none|undefined|yes|off|str|string|text|int|integer"
    r"|number|bool|boolean|bytes"
    r"|any|object|char|optional|empty|blank|unset|default|hidden|auto|always|never|prompt|ask|include|omit"
    r"|same-origin|inherit|read|write|basic|bearer|plain|plaintext|hash|input|data|await|new|this|self|lambda"
    r"|function|invalid|valid|wrong|incorrect|correct|unknown|present|absent|error|failure|success|strong"
    r"|weak|short|long|reset|random|secure|sensitive|mandatory|test|foo|bar|field|config|env|stdin|keyring"
    r"|keychain|vault|authentication|user|username|email|n/a|forgotten|confirm|candidate|current"
    r"|attempt|original|flag|option|argument|plainpass|[a-z]+(?:ed|ing|able|ly|tion)"
)
_DESCRIBES = re.compile(
    r"the|an?|is|are|be|to|of|or|and|not|no|in|on|at|by|as|if|it|for|from|with|via|see|use|set|only|must|same"
    r"|should|will|can|your?|my|our|that|what|min|max|characters|pass\w*|pwd?|secrets?|token|key|cred\w*"
    r"|str|string|type|field|input|value|var\w*|env\w*|config|self|this|args?|user|form|hash|\w+(?:ed|ly)"
    r"|contains?|needs?|requires?|has|\w+case|digits?|letters?|symbols?"
)
_TYPE_WORDS = re.compile(
    r"(?:maybe|option|control|column|schema|element|model|param|state|props|attribute|minimum|maximum|enter"
    r"|please|leave|contact|array|buffer|builder|validator|null|undefined)s?"
)


def is_random(value: str, share: float = 0.27) -> bool:
    """Random text changes between letters and digits, or pairs letters oddly, far more often than words."""
    value = value[:JUDGED_CHARACTERS]
    if _HEX.fullmatch(value):
        return True
    oddities = pairs = 0
    for run in re.findall(r"[A-Za-z\d]+", value):
        pairs += len(run) - 1
        for number, piece in enumerate(_PIECE.findall(run)):
            if piece.isdigit():
                oddities += number > 0
                pairs -= len(piece) // 2  # a number says little either way
            else:
                odd = sum(a + b not in _COMMON_PAIRS for a, b in pairwise(piece.lower()))
                oddities += odd + (number > 0 and (len(piece) < 3 or odd > 0))
    return len(value) >= 8 and oddities >= 3 and oddities >= share * pairs


def is_chosen(value: str) -> bool:
    """As people make up passwords: a word with digits or symbols, like `hunter2` or `P@ssword`."""
    return bool(
        re.fullmatch(r"\S{6,64}", value)
        and re.search(r"[A-Za-z]{2}", value)
        and re.search(r"\d|\w[!@#$%^&*+]", value)
    )


def is_passphrase(value: str) -> bool:
    """Three or more words, none of which a sentence about a password, or a variable for one, would have."""
    words = [word.lower() for word in _PIECE.findall(value)]
    is_one_style = value.islower() or value.isalpha()
    is_long = len(words) >= (4 if " " in value else 3)
    return is_one_style and is_long and not any(map(_DESCRIBES.fullmatch, words)) and not is_harmless(value)


def is_capitalized_password(value: str) -> bool:
    """Return whether `value` is one or two capitalized words, like `Sunshine`, that name no type or rule."""
    if not re.fullmatch(r"(?=.{5})(?:[A-Z][a-z]{2,}){1,2}|[A-Z]{6,}", value):
        return False
    words = [word.lower() for word in _PIECE.findall(value)]
    return not any(_DESCRIBES.fullmatch(word) or _TYPE_WORDS.fullmatch(word) for word in words)


def is_placeholder(value: str) -> bool:
    """`$TOKEN`, `<your key>`, `xxxx`: it shows where a secret would go."""
    return bool(_PLACEHOLDER.fullmatch(value[:JUDGED_CHARACTERS]))


def is_harmless(value: str) -> bool:
    """A placeholder, a place, a quantity, or a word that describes a secret."""
    value = value[:JUDGED_CHARACTERS]
    return any(
        pattern.fullmatch(value) for pattern in (_PLAIN_WORDS, _PLACEHOLDER, _PLACE, _QUANTITY, _TECHNICAL)
    )


def is_expression(value: str) -> bool:
    """Code that gets a secret, such as `os.environ[`, `cfg.s3Key` or `read_token(`."""
    match = _CODE.fullmatch(value[:JUDGED_CHARACTERS])
    if not match or match["head"] == value.rstrip("!?"):
        return False
    names = re.split(r"[(\[<{]", value[:JUDGED_CHARACTERS].lstrip("(["))[0]
    is_symbol_in_password = re.fullmatch(r"[^\W_]*[(\[<{][^\W_]{8,}", value) and is_random(value)
    has_random_name = any(len(name) >= 10 and is_random(name) for name in re.findall(r"\w+", names))
    return not (is_symbol_in_password or has_random_name or (len(names) >= 14 and is_random(names, 0.5)))


def as_password(value: str) -> Verdict:
    """For a place where only a password can stand, such as in a URL."""
    if is_harmless(value) or len(value) < 3:
        return Verdict.HARMLESS
    return Verdict.SURE if len(value) >= 12 and is_random(value) else Verdict.LIKELY
