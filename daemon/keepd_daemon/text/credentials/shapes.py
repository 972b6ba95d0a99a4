"""Credentials that show what they are by their shape alone."""

import re

from keepd_daemon.text.credentials import values
from keepd_daemon.text.credentials.finder import Finder, Finding, Verdict

# How providers' keys begin, by the least number of characters that follow.
_PREFIXES = {
    10: r"xox[abeoprs][-.] xapp-\d- sk-(?:ant|proj|svcacct|admin|or|lf)- [sr]k_(?:live|test|prod)_"
    r" sb_secret_",
    16: r"gl(?:pat|dt|rt|ptt|cbt|ft|oas|agent|soat|imt|ffct)- GR1348941 SG\. GOCSPX- tskey- hv[sbr]\. whsec_"
    r" LTAI sm_[aps]at_",
    20: r"sk[-_] gh[pousr]_ github_pat_ ya29\. 1//0 gsk_ xai- pplx- nvapi- csk- tvly- pcsk_ lsv2_ r8_"
    r" do[opr]_v1_ shp(?:at|ca|pa|ss)_ sq0(?:atp|csp)- dckr_(?:pat|oat)_ lin_(?:api|oauth)_ ntn_ figd_"
    r" sntry[su]_ glsa_ glc_ PMAK- NR(?:AK|II|AA)- dp\.(?:pt|st|ct|sa)\. pscale_(?:tkn|pw|oauth)_ pul-"
    r" rubygems_ xkeysib- xsmtpsib- AGE-SECRET-KEY-1 ATATT3 ATBB AKCp cmVmdGtu HRKU- fo1_ fm[12][ar]?_"
    r" nfp_ rnd_ sbp_ napi_ ops_eyJ sq[uap]_ CCIPAT_ bkua_ CFPAT- ph[xs]_ pat-(?:na|eu)\d- sgp_ tfp_"
    r" duffel_(?:live|test)_ shippo_(?:live|test)_ FLWSECK[-_] EZ[AT]K pnu_ rdme_ wandb_v1_ vc[pkia]_"
    r" cfut_ ABSK access_token\$production\$",
    30: r"AIza sl\. waka_ hf_ api_org_ npm_ pypi-Ag dapi secret_ key- re_"
    r" fw_ fc- jina_ EAA[ACM] AAAAAAAAAAAAAAAAAAAAA p8e- CLOJARS_ dt0c01\. fio-u- ico- tk-us- sha256~"
    r" s-s4t2(?:ud|af)- eyJrIjoi ZXlKaGJHY2lPaU bedrock-api-key- (?:scauth|authress)_",
}
_KEY_BODY = r"[\w-]*+(?:[+/%]++[\w-]*+|[.=$][\w-]{6,}+)*+=*"
# Keys with no prefix: the mark to look for, and the whole key.
_MARKED_KEYS = {
    r"A[KSBC][IC]A[A-Z\d]{16}": r"(?:AKIA|ASIA|ABIA|ACCA)(?![A-Z]*(?:ION|ING|PACIFIC))[A-Z\d]{16}\b",  # AWS
    r"SK[\da-f]{16}": r"SK[\da-f]{32}\b",  # Twilio
    r"\d:AA": r"\d{8,10}:AA[\w-]{30,200}",  # Telegram
    r"\.[\w-]{6}\.[\w-]{27}": r"[MNO][A-Za-z\d]{23,27}\.[\w-]{6}\.[\w-]{27,200}",  # Discord
    r"\.[\da-f]{12}": r"pat[A-Za-z\d]{14}\.[\da-f]{64}",  # Airtable
    r"\.atlasv1\.": r"[A-Za-z\d]{14}\.atlasv1\.[\w=-]{40,200}",  # Terraform
    r"A3-[A-Z\d]{6}-": r"A3-[A-Z\d]{6}-[A-Z\d-]{11,12}(?:-[A-Z\d]{5}){3}\b",  # 1Password
    r"API-[A-Z\d]{8}": r"API-(?=[A-Z]*\d)[A-Z\d]{26,32}\b",  # Octopus
    r"v1\.0-[\da-f]{8}": r"v1\.0-[\da-f]{24}-[\da-f]{146}",  # Cloudflare
    r"[ps]at\.[\w-]{8}": r"[ps]at\.[\w-]{22}\.[A-Za-z\d]{24}\.[A-Za-z\d]{20}",  # Harness
    r"\w_mmk": r"[A-Za-z\d]{6}_[A-Za-z\d]{29}_mmk",  # MaxMind
    r"\dQ~": r"[\w.~]{3}\dQ~[\w.~-]{30,200}",  # Microsoft Entra
    r"[\da-f]-us\d": r"[\da-f]{32}-us\d\d?\b",  # Mailchimp
}
_GROUPS = [("|".join(prefixes.split()), least) for least, prefixes in _PREFIXES.items()]
_PREFIXED = re.compile(
    "(?:" + "|".join(rf"(?:{prefixes})(?=[\w.+/%$-]{{{least}}})" for prefixes, least in _GROUPS) + ")"
    rf"(?P<body>{_KEY_BODY})",
    re.A,
)
_MARKED = re.compile(rf"(?<![A-Z\d])(?:{'|'.join(_MARKED_KEYS.values())})", re.A)
_SAMPLE = re.compile(r"x{6}|X{6}|0{12}|EXAMPLE|(?i:your[_-])")
_STARTS_A_WORD = re.compile(r"(?<![A-Za-z\d])|(?<=\\[nrt])|(?<=%[\dA-F]{2})")
_UNBROKEN = re.compile(r"[A-Za-z\d]{16}")
_JWT = re.compile(r"eyJ[\w-]*+(?P<rest>\.[\w-]{8,}+(?:\.[\w-]++){1,3}|\.eyJ[\w-]{8,}+)?", re.A)
_WEBHOOK_PLACES = (
    r"hooks\.slack\.com/(?:services|workflows|triggers)/|discord(?:app)?\.com/api/webhooks/"
    r"|webhook\.office\.com/webhookb2/|hooks\.zapier\.com/hooks/catch/"
)
_WEBHOOK = re.compile(rf"(?:{_WEBHOOK_PLACES})(?P<secret>[\w/@-]++)", re.A)

# Lines of a key may be indented, quoted, numbered, or joined by an escaped line break.
_KEY_BREAK = r"""(?:[\s"'+,>#]|\\{1,2}[nr]|\d{1,5}[\t→]){0,80}"""
_KEY_END = r"-----END [A-Z\d ]{0,40}-----"
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z\d ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----"
    rf"(?:{_KEY_BREAK}(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{{0,100}}){{0,4}}"
    rf"(?P<body>(?:{_KEY_BREAK}[A-Za-z\d+/=]{{20,}}+)*+)"
    rf"(?:(?P<last>(?:{_KEY_BREAK}[A-Za-z\d+/=]{{1,19}}+){{0,2}}){_KEY_BREAK}{_KEY_END}"
    r"|(?P<cut>\r?\n[A-Za-z\d+/]{1,19}+(?:=+|\Z)))?"
)
_PUTTY_KEY = re.compile(r"Private-Lines: \d+\s+(?P<body>(?:\s?\s?[A-Za-z\d+/=]{4,}+(?![^\r\n]))++)")


def _prefixed_key(text: str, start: int) -> Finding | None:
    if not (_STARTS_A_WORD.match(text, start) and (match := _PREFIXED.match(text, start))):
        return Finding(start, start, "", Verdict.HARMLESS)  # a key may start inside the cue
    body = match["body"][: values.JUDGED_CHARACTERS]
    parts = re.split(r"[\W_]", body)
    is_words = sum(part.isalpha() and part.islower() for part in parts) > max(1, len(parts) / 2)
    is_distinct = match.start("body") - start > 3 and _UNBROKEN.match(body) and not body.isalpha()
    is_random = values.is_random(body) and (not is_words or max(map(len, parts)) >= 20)
    is_key = (is_distinct or is_random) and not _SAMPLE.search(match[0])
    return Finding(*match.span(), "an API key", Verdict.SURE if is_key else Verdict.HARMLESS)


def _marked_key(text: str, mark: int) -> Finding | None:
    for match in _MARKED.finditer(text, max(0, mark - 36), mark + 240):
        if match.start() <= mark < match.end() and not _SAMPLE.search(match[0]):
            return Finding(*match.span(), "an API key", Verdict.SURE)
    return None


def _jwt(text: str, start: int) -> Finding:
    match = _JWT.match(text, start)
    assert match
    return Finding(*match.span(), "a signed token (JWT)", Verdict.SURE if match["rest"] else Verdict.HARMLESS)


def _webhook(text: str, start: int) -> Finding | None:
    if not (match := _WEBHOOK.match(text, start)):
        return None
    is_secret = values.is_random(match["secret"]) and not values.is_placeholder(match["secret"])
    return Finding(
        *match.span("secret"), "a webhook's address", Verdict.SURE if is_secret else Verdict.HARMLESS
    )


def _private_key(text: str, start: int) -> Finding | None:
    """It ends with its last line of base64, so a first line that is only mentioned hides nothing."""
    match = _PRIVATE_KEY.match(text, start)
    if not match:
        return None
    if match["body"] and re.search(r"[A-Z\d]", match["body"]):
        return Finding(*match.span(), "a private key", Verdict.SURE)
    is_key = values.is_random((match["last"] or match["cut"] or "").strip())
    return Finding(*match.span(), "a private key", Verdict.LIKELY if is_key else Verdict.HARMLESS)


def _putty_key(text: str, start: int) -> Finding | None:
    match = _PUTTY_KEY.match(text, start)
    return match and Finding(*match.span("body"), "a private key", Verdict.SURE)


FINDERS = [
    Finder("Private-Lines: ", _putty_key),
    Finder(r"-----BEGIN [A-Z\d ]*PRIVATE KEY", _private_key),
    Finder(r"eyJ[\w-]{8}", _jwt),
    Finder(rf"(?:{'|'.join(prefixes for prefixes, _ in _GROUPS)})[\w.+/%$-]{{6}}", _prefixed_key),
    Finder("|".join(_MARKED_KEYS), _marked_key),
    Finder(_WEBHOOK_PLACES, _webhook),
]
