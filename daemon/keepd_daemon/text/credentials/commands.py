"""Places where only a credential can stand: in a URL, a header, a statement or a program's arguments."""

import re
from collections.abc import Callable

from keepd_daemon.text.credentials import values
from keepd_daemon.text.credentials.finder import VALUE, Finder, Finding, Verdict, value_finding, value_span

# A backslash at the end of a line carries a shell command on to the next.
_ARGUMENTS = r"""(?:\\\n|[^\n;&|`]|(?<=\S)[;&](?=\w)){0,400}?"""
_GAP = r"(?:[ \t]|\\\n){1,40}"
_USER = r"""["']?[^\s:"']{0,100}:"""
# Programs, and what comes just before the password among their arguments.
_PROGRAMS = {
    r"mysql\w*|mariadb[\w-]*|7za?|u?n?rar": r"-p",
    r"https?|xh": rf"(?:-a|--auth){_GAP}{_USER}",
    r"sshpass": rf"(?<=sshpass )-p(?:{_GAP})?",
    r"(?:docker|podman|buildah|skopeo|oras|registry|az|oc|cf) login|mongo(?:sh|dump|restore|export|import)?"
    r"|cqlsh|cypher-shell|twine|security (?:unlock|create)-keychain": rf"-p{_GAP}",
    r"(?:redis|valkey)-cli": rf"(?:-a|AUTH|auth){_GAP}",
    r"sqlcmd|bcp|mosquitto_[ps]ub|ipmitool|zip|unzip": rf"-P{_GAP}",
    r"ldap(?:search|add|modify|delete|whoami)|security add-\w+-password": rf"-w{_GAP}",
    r"(?:gh|fly|wrangler) secret (?:set|put)": rf"(?:-b|--body){_GAP}",
    r"openssl": rf"(?:-k{_GAP}|pass:)",
    r"curl": rf"(?:-[a-zA-Z]{{0,4}}[uU]|--(?:proxy-)?user)(?:=|{_GAP})?{_USER}",
    r"ssh-keygen": rf"-[NP]{_GAP}",
    r"sudo -S|\w+ login": r"<<< ?",
    r"lftp": r"-u [^\s,]{1,100},",
    r"net user": r"\S{1,100} (?!/)",
    r"ConvertTo-SecureString": r"(?=[\"'])",
    r"smbclient": r"-U ?[^\s%]{1,100}%",
    r"htpasswd": r"-\w{0,4}b\w{0,4} (?:-\w ){0,3}\S{1,200} \S{1,100} ",
    r"rabbitmqctl": r"(?:add_user|change_password) \S{1,100} ",
    r"vault login|ngrok (?:config add-)?authtoken": r"(?=[\w.-]{20})",
}
_READS_A_PASSWORD = r"--password-stdin|--with-token|sudo -S|chpasswd|passwd --stdin|secret (?:set|put|create)"
_COOKIE = re.compile(r"(?P<name>[\w.-]{1,80}+)=(?P<value>[^\s;\"'\\]++)")
_COOKIES = re.compile(r"""(?i:cookie)["']?[: ][ ]?["']?(?P<all>[^\n"']*+)|-b ["']?(?P<short>[^\n"']*+)""")
# The user may be a mail address.
_URL = re.compile(
    r"://(?P<user>(?:[\w.+-]{1,64}@(?=[\w.-]{1,100}:(?!\d{1,5}\b)[^\s/]{1,200}@))?"
    r"""[^\s:/@"'<>]{0,200}+)(?::(?P<password>[^\s"'`<>]{1,200}))?@(?=[\w\[$<{(-])""",
    re.A,
)


def _as_token(value: str) -> Verdict:
    if values.is_harmless(value) or values.is_expression(value) or len(value) < 8:
        return Verdict.HARMLESS
    if values.is_random(value):
        return Verdict.SURE if len(value) >= 12 else Verdict.LIKELY
    return Verdict.LIKELY if values.is_chosen(value) and not re.search("[-_]", value) else Verdict.HARMLESS


def _as_argument(value: str) -> Verdict:
    return Verdict.HARMLESS if value.startswith("-") else values.as_password(value)


def _beside_a_user(value: str) -> Verdict:
    """In an unknown program, `-p` may as well be a port or a profile."""
    is_password = (values.is_chosen(value) or values.is_random(value)) and not re.match(r"[\d.]+[:/]", value)
    return min(_as_argument(value), Verdict.LIKELY) if is_password else Verdict.HARMLESS


def _after(cue: str, lead: str, kind: str, judge: Callable[[str], Verdict]) -> Finder:
    pattern = re.compile(lead + VALUE)

    def read(text: str, start: int) -> Finding | None:
        match = pattern.match(text, start)
        return match and value_finding(match, kind, judge(text[slice(*value_span(match))]))

    return Finder(cue, read)


def _program(names: str, before: str) -> Finder:
    lead = rf"(?:{names}){_ARGUMENTS}\s{before}"
    return _after(rf"\b(?:{names})[ \t]", lead, "a password on a command line", _as_argument)


def _url(text: str, start: int) -> Finding | None:
    if not (match := _URL.match(text, start)):
        return None
    if not (password := match["password"]):
        verdict = _as_token(match["user"]) if len(match["user"]) >= 20 else Verdict.HARMLESS
        return Finding(*match.span("user"), "a token in a URL", verdict)
    # An `@` may be in the password, or further on, in a path or in another URL.
    password = re.split(r"@[\w.-]+(?::\d+)?[/?,]", password)[0]
    is_port = re.match(r"(?:\d{1,5}|\$\{?\w+\}?)[/?,]", password)
    verdict = Verdict.HARMLESS if is_port else values.as_password(password)
    if password == "x-oauth-basic":
        return Finding(*match.span("user"), "a token in a URL", _as_token(match["user"]))
    return Finding(
        match.start("password"), match.start("password") + len(password), "a password in a URL", verdict
    )


def _cookies(text: str, start: int) -> Finding | None:
    """From the first random value to the last."""
    if not (match := _COOKIES.match(text, start)):
        return None
    secrets = [
        cookie.span("value")
        for cookie in _COOKIE.finditer(text, match.start(), match.end())
        if len(cookie["value"]) >= 12 and _as_token(cookie["value"]) and not cookie["name"].startswith("_g")
    ]
    if not secrets:
        return Finding(*match.span(), "", Verdict.HARMLESS)
    return Finding(secrets[0][0], secrets[-1][1], "a cookie", Verdict.LIKELY)


_PIPED = re.compile(rf"""(?:echo|printf)(?: -n| ["']?%s(?:\\n)?["']?)? {VALUE} ?\|[^|]*\Z""")


def _piped(text: str, reader: int) -> Finding | None:
    match = _PIPED.search(text, max(0, reader - 400), reader)
    if not match or not (verdict := _as_argument(text[slice(*value_span(match))])):
        return None
    return value_finding(match, "a password on a command line", verdict)


_SQL = r"(?i:identified (?:with \w+ )?by|(?:with|encrypted|login|(?:role|user) \w+) password) "
_SCHEME = r"""(?i:authorization\\?["'\]]* ?[:=,] ?\\?["'`]?(?:basic|token|bot|api-?key|key|ssws|oauth) +)"""
_LOGIN = r"(?:auth ?= ?|(?:[Bb]asicAuth|\.login|Credentials?|\.authenticate))\("
_USER_FLAG = r" (?:-[uU] ?|--(?:user|username|login)[ =]|/u:)[^\s-]"
_PASSWORD_FLAG = r" (?:-[pP] ?|/p:)"
FINDERS = [
    Finder(r"://[^\s/@]*@|://[^\s/@:]*:[^\s@:]*@|://[^\s/@:]*:[^\s@:]*:[^\s@:]*@", _url),
    _after(r"(?i)\bbearer[ \t]+[\w.~+/-]{8}", r"\w{6}[ \t]+", "a bearer token", _as_token),
    _after(_SCHEME, _SCHEME, "an authorization header", _as_token),
    Finder(r"""(?i:cookie)["']?[: ] ?["']?[\w.-]+=|-b ["']?[\w.-]+=""", _cookies),
    _after(_SQL, rf"""{_SQL}(?=\\?["'])""", "a database password", values.as_password),
    _after(_LOGIN, rf"""{_LOGIN}[^,\n()]{{1,100}}, ?(?=["'])""", "a password", values.as_password),
    *(_program(names, before) for names, before in _PROGRAMS.items()),
    _after(
        _USER_FLAG,
        rf"{_USER_FLAG}{_ARGUMENTS}{_PASSWORD_FLAG}",
        "a password on a command line",
        _beside_a_user,
    ),
    Finder(_READS_A_PASSWORD, _piped),
]
