"""A credential that a person puts in a sentence."""

import re

from keepd_daemon.text.credentials import names, values
from keepd_daemon.text.credentials.finder import VALUE, Finder, Finding, Verdict, value_finding, value_span
from keepd_daemon.text.credentials.names import Promise

_NOUN = r"(?i:pass(?:word|phrase|code)|pwd?|pin|secret|token|key|credentials?|creds)\b"
_VERB = r"(?:(?: (?:is|was|to|be|are|as)(?: now| still| just)?:?|:| -| ?=|'s)\s+)"
# A short plain word is no value, so in `the token is set to ...` the second verb is taken.
_STATED = re.compile(
    rf"(?P<noun>{_NOUN})(?P<between>(?: [\w'.-]{{1,30}}+){{0,6}}?){_VERB}(?![a-z]{{1,9}}\s)\*{{0,2}}{VALUE}"
)
_NAMED_AFTER = r" (?:as|is|for) (?:the|my|your|our|an?) (?:\w+ )?(?:\w+ )?(?i:password|token|key|secret)\b"
_LAST_WORD = re.compile(rf"(?<!\S){VALUE}\Z")
_ABOUT_ANOTHER_THING = re.compile(
    r"(?i)\b(?:commit|id|hash|sha\d*|fingerprint|branch|file|version|name|named|called|request|digest|prefix"
    r"|format|type|field|column|table|algorithm|address|trace|policy|and|but|which|when)\b"
)
_OWN_WORD = re.compile(r"(?i)my password is [a-z]{7,}(?:[.,]|$)")
_CHANGES = re.compile(r"(?i)set|chang|updat|rotat")
_PASSPHRASE = re.compile(r"(?i:pass(?:phrase|word)) is:? (?P<words>[a-z ]{12,80}+)(?![^.\r\n])")
_PAIR = r"(?i:(?:log ?in|sign in|creds|credentials)(?: with| as| are| is|:)) "
_USER_AND_PASSWORD = re.compile(rf"{_PAIR}[\w.@-]{{1,60}}+(?: / |[:/]){VALUE}")


def _judge(match: re.Match[str], promise: Promise, is_direct: bool) -> Verdict:
    value = match.string[slice(*value_span(match))]
    if not promise or values.is_harmless(value) or (match["bare"] and values.is_expression(value)):
        return Verdict.HARMLESS
    is_random = " " not in value and values.is_random(value)
    if promise is Promise.PASSWORD:
        is_phrase = is_direct and re.fullmatch(r"[a-z]+(?:-[a-z]+){2,}|\d{4,}", value)
        is_word = is_direct and _OWN_WORD.search(match.string, max(0, match.start() - 3), match.end() + 2)
        is_capitalized = is_direct and " to " not in match[0] and values.is_capitalized_password(value)
        is_quoted = is_direct and match["quote"] in ("'", '"') and len(value) >= 6
        is_secret = bool(
            is_random or values.is_chosen(value) or is_phrase or is_quoted or is_word or is_capitalized
        )
    else:
        is_digest = promise is Promise.PERHAPS and re.fullmatch(r"[\da-f-]{,31}|[\da-f-]{36}|.*[:/].*", value)
        is_secret = is_random and not is_digest and bool(re.search(r"[A-Za-z\d]{12}", value))
    return Verdict.LIKELY if is_secret else Verdict.HARMLESS


def _stated(text: str, start: int) -> Finding | None:
    """`The password for staging is ...`"""
    lead = re.split(r"[^\w -]", text[max(0, start - 30) : start])[-1].split(" ")[-2:]
    if (phrase := _PASSPHRASE.match(text, start)) and values.is_passphrase(phrase["words"]):
        return Finding(*phrase.span("words"), "a password", Verdict.LIKELY)
    match = _STATED.match(text, start)
    if not match or lead[-1] == "1" or _ABOUT_ANOTHER_THING.search(match["between"]):
        return Finding(start, start, "", Verdict.HARMLESS)
    promise = names.promise_of(" ".join(lead) + match["noun"])
    if match[0].startswith(f"{match['noun']} to ") and not _CHANGES.search(text, max(0, start - 40), start):
        promise = min(promise, Promise.TOKEN)  # in `send the password to user123`, it is no password
    is_direct = not match["between"] or match["between"].startswith((" for ", " of "))
    return value_finding(match, _kind(promise), _judge(match, promise, is_direct))


def _named_after(text: str, end: int) -> Finding | None:
    """`Use ... as the password`"""
    match, name = (
        _LAST_WORD.search(text, max(0, end - 200), end),
        re.match(_NAMED_AFTER, text[end : end + 80]),
    )
    if not (match and name):
        return None
    promise = names.promise_of(name[0])
    verdict = _judge(match, promise, is_direct=False)
    return value_finding(match, _kind(promise), verdict) if verdict else None


def _user_and_password(text: str, start: int) -> Finding | None:
    """`Log in with admin / ...`"""
    match = _USER_AND_PASSWORD.match(text, start)
    return match and value_finding(match, "a password", _judge(match, Promise.PASSWORD, is_direct=False))


def _kind(promise: Promise) -> str:
    return "a password" if promise is Promise.PASSWORD else "a secret value"


FINDERS = [
    Finder(
        rf"{_NOUN}(?:(?: [\w'.-]+){{1,6}}:\s+|(?: [\w'.-]+){{0,6}} (?:is|was|to|be|are|as|-) |'s )\S", _stated
    ),
    Finder(_NAMED_AFTER, _named_after),
    Finder(_PAIR, _user_and_password),
]
