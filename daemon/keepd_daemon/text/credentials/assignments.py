"""A value given to a name, in a shell, a configuration file, a header or code."""

import re
import string

from keepd_daemon.text.credentials import names, values
from keepd_daemon.text.credentials.finder import VALUE, Finder, Finding, Verdict, value_finding, value_span
from keepd_daemon.text.credentials.names import Promise

_NAME_CHARACTERS = string.ascii_letters + string.digits + "_.-"
_NAME_END = r"""[\w.-]{0,60}+(?P<closing>[\\"'`\]*]{0,3})"""
_TYPE = (
    r"(?::[ ]?&?(?:'static )?[A-Za-z]{3,12}(?:\?|\[str\]|[ ]\|[ ]None)?|[ ](?:As[ ])?[Ss]tring|\[\d{0,3}\])"
)
_LINK = (
    r"""(?:(?P<field>,?\s{1,40}["']?[Vv]alue["']?[ ]?[:=][ ]?|</key>\s{0,40}<string>|>(?=[^<\n]{1,500}</))"""
    r"""|(?P<aside>(?:,|\(|\)?[ ]?(?:\|\||\?\?|or|[=!]==?))[ ]?(?=[bru@]?\\?["'])|[ ]{1,40}\|[ ])"""
    r"|:[ ]?(?:[|>]-?)?\r?\n[ ]{1,40}(?=\S{1,4096}+(?<!:)\r?(?:\n|$))"
    rf"|(?P<operator>{_TYPE}[ ]=|[ \t]{{0,40}}(?::=|=>|(?:\?\??|\|\|)=|<-|:-|=(?!=)|:(?!:)))"
    rf"(?:\*\*(?=[ ]))?[ \t]{{0,40}}"
    r"|(?P<space>(?:[ \t]|\\\n){1,40}(?!-)))"
)
_ASSIGNMENT = re.compile(rf"""{_NAME_END}{_LINK}(?:["']?(?i:bearer|basic|token)[ ])?{VALUE}""", re.A)
_LINE_END = re.compile(r"""[ \t]{0,40}(?:$|[\r\n#;"'`]|\\n|\.(?:\s|$))""")
_WORDS_TO_LINE_END = re.compile(r"[A-Za-z _.-]{6,80}+(?![^\r\n])")
_SENTENCE = re.compile(
    r"(?i)\b(?:the|a|an|is|are|be|to|of|or|not|no|in|for|your|must|enter|invalid|wrong"
    r"|password|secret)\b|[:.]$"
)
_SETS_A_VARIABLE = re.compile(r"(?:\bENV|\bset(?:env|x| -\w+)?|\blogin \S+) $")


def _read(text: str, cue: int) -> Finding | None:
    before = text[max(0, cue - 80) : cue]
    lead = before.rstrip(_NAME_CHARACTERS)
    match = _ASSIGNMENT.match(text, cue)
    if not match:
        return None
    name = before[len(lead) :] + text[cue : match.start("closing")]
    if lead.endswith("\\") and name.startswith(("n", "t")):
        name = name[1:]
    # In `API key: ...` and `public key: ...` the word before counts.
    spelled = f"{lead.split()[-1]} {name}" if name.lower() == "key" and lead[-2:-1].isalpha() else name
    promise = names.promise_of(spelled)
    if name.lower() == "pass" and (match["space"] or re.search(r"[a-z] \Z", lead)):  # the verb
        promise = Promise.NOTHING
    if promise is Promise.PASSWORD and match["operator"] in (":", "=") and match["bare"]:
        words = _WORDS_TO_LINE_END.match(text, match.start("bare"))
        if words and values.is_passphrase(words[0]):
            return Finding(*words.span(), "a password", Verdict.LIKELY)
    verdict = _judge(match, lead, name, promise) if promise else Verdict.HARMLESS
    return value_finding(match, "a password" if promise is Promise.PASSWORD else "a secret value", verdict)


def _judge(match: re.Match[str], lead: str, name: str, promise: Promise) -> Verdict:
    start, end = value_span(match)
    value = match.string[start:end]
    is_flag = name.startswith("-")
    is_variable = name.isupper() and match["operator"] == "=" and match.start("operator") + 1 == start
    if values.is_harmless(value) or (match["bare"] and values.is_expression(value)):
        return Verdict.HARMLESS
    is_spaced = match["space"] and not is_flag and not _SETS_A_VARIABLE.search(lead[-40:])
    if is_spaced and re.match(r"[A-Za-z_]+=[^=]", value):  # the next assignment, which is judged by itself
        return Verdict.HARMLESS
    if " " not in value and values.is_random(value):
        return _judge_random(value, name, promise, in_passing=bool(is_spaced or match["aside"]))
    if promise is Promise.PERHAPS:
        return Verdict.HARMLESS
    is_password_argument = promise is Promise.PASSWORD and (is_flag or bool(match["space"]))
    if is_spaced or match["aside"]:
        is_secret = (
            promise >= Promise.SECRET and values.is_chosen(value) and not name.startswith(("get", "#"))
        )
        is_secret &= bool(match["quoted"]) or promise is Promise.PASSWORD
    elif promise is Promise.TOKEN:
        is_secret = _is_weak_token(value, is_literal=is_variable or bool(match["quoted"]))
    elif " " in value:
        is_secret = is_variable or name.isupper() or not (_SENTENCE.search(value) or value[0].isupper())
    elif is_variable or match["quoted"] or match["field"] or is_password_argument:
        is_secret = len(value) >= 4 and (is_variable or not _names_a_secret(value))
    elif promise is Promise.PASSWORD and values.is_capitalized_password(value):
        is_secret = True
    else:
        ends_line = bool(_LINE_END.match(match.string, end))
        is_secret = _is_bare_password(
            value, promise, ends_line, is_spaced_code=" =" in (match["operator"] or "")
        )
    return Verdict.LIKELY if is_secret else Verdict.HARMLESS


def _judge_random(value: str, name: str, promise: Promise, in_passing: bool) -> Verdict:
    if promise is Promise.PERHAPS:
        is_vague = name.lower() in ("key", "keys", "session", "signature") or in_passing
        is_digest = re.fullmatch(r"(?!\w{32}$)(?:[\da-f-]+|[\dA-F]+)|.*[:/].*", value)
        is_secret = len(value) >= 12 and not (is_vague and is_digest) and not _is_phrase(value)
        return Verdict.LIKELY if is_secret else Verdict.HARMLESS
    if _is_phrase(value) and promise is not Promise.PASSWORD:
        return Verdict.HARMLESS
    if len(value) < 12:
        return Verdict.HARMLESS if in_passing and promise is not Promise.PASSWORD else Verdict.LIKELY
    return Verdict.LIKELY if in_passing or _is_phrase(value) else Verdict.SURE


def _is_phrase(value: str) -> bool:
    """Short parts that are joined, like `k8s-tls-v2` or `jwt_cfg_x509`, pair their letters oddly too."""
    return bool(re.fullmatch(r"(?:[a-z\d]{1,7}[-_.:/])+[a-z\d]{1,7}", value)) and len(value) < 19


def _is_weak_token(value: str, is_literal: bool) -> bool:
    if value.isdigit():
        return len(value) >= (7 if is_literal else 10)
    if re.search(r"\s|^[a-z]+\.[a-z]+\.", value) or len(value) < 8 or not values.is_chosen(value):
        return False
    return is_literal or bool(re.search(r"\d{3}|\d\D+\d", value))


def _names_a_secret(value: str) -> bool:
    """Like `db_password` or `auth.passwordLabel`: a field's name."""
    is_name = re.fullmatch(r"[A-Za-z]+(?:[_.-][A-Za-z]+)+(?:_v\d)?|[a-z]+(?:[A-Z][a-z]+)+", value)
    return bool(
        is_name
        and re.search(r"(?i)passw|secret|token|(?<!mon|don|tur|hoc)key|cred", value)
        and "super" not in value
    )


def _is_bare_password(value: str, promise: Promise, ends_line: bool, is_spaced_code: bool) -> bool:
    """Without quotes, the value may as well be a variable, a type or the start of a sentence."""
    if _names_a_secret(value) or re.fullmatch(
        r"(?i)[a-z_]*(?:pass(?:word)?|pwd?|secret|arg|value)_?\d", value
    ):
        return False
    if value.isdigit():
        return len(value) >= 4 and ends_line
    if values.is_chosen(value):
        return promise is Promise.PASSWORD or not re.fullmatch(r"[a-z-]+-v?\d\d?", value)
    if promise is not Promise.PASSWORD:
        return ends_line and bool(re.fullmatch(r"[a-z]{12,}", value))
    is_word = re.fullmatch(r"[a-z]{8,}" if is_spaced_code else r"[a-z]{5,}|[a-z]+-[a-z]+", value)
    return bool(re.fullmatch(r"[A-Za-z]+(?:-[A-Za-z]+){2,}", value) or (is_word and ends_line))


# After a mere space, a value must look like one, unless the name is a flag's, a variable's or a password's.
_AFTER_NAME = (
    r"""[\\"'`\]*]*(?:[ \t]*(?:[:=]|[?|]+=|<-)|>|</key>|,?\s+["']?[Vv]alue|[ ]+\|[ ]"""
    r"""| (?:As )?[Ss]tring =|\[\d*\] =|"""
    r"""(?:,|\(|\)? ?(?:\|\||\?\?|or|!==?)) ?[bru@]?\\?["']"""
    r"""|[ \t]+(?:["'\\]|[\w+/-]*(?:[A-Za-z]\d|\d[A-Za-z])))"""
)
FINDERS = [
    Finder(
        rf"{names.CUE}[\w.-]*{_AFTER_NAME}|"
        r"(?:[-_](?i:token|secret|key|auth|pwd?)|(?i:pass(?:word|phrase)?))[ \t]",
        _read,
    )
]
