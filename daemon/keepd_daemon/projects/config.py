"""Reading and changing `.memory-config.md`. The project's file overrides CKS's, then the global one."""

import difflib
import re
from collections.abc import Callable, Iterable

import msgspec
from msgspec import Struct

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import read_text
from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.projects.project import MemoryRoots, Project
from keepd_daemon.projects.settings import KEYS, REMOTE_KEYS, REMOTE_URL_KEYS, SAFER_VALUES, Key, Settings
from keepd_daemon.projects.trust import is_trusted, trust
from keepd_daemon.text.cleaning import one_line
from keepd_daemon.text.conflicts import conflict_line
from keepd_daemon.text.credentials.own_patterns import BadPattern, compiled
from keepd_daemon.text.front_matter import (
    Field,
    find_front_matter,
    format_value,
    normal_key,
    read_fields,
    scan_fields,
    set_field,
)
from keepd_daemon.text.yaml_reader import BadYaml
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.project import Problem, SettingValue

MAX_CONFIG_BYTES = 256 * 1024
CKS_CONFIG_NAME = "config.yaml"
_ASSIGNED_NAME = re.compile(r"^[ \t]*+(\w[\w-]*+)[ \t]*+[:=][ \t]*+(?:\S++|\[.*|)[ \t]*+(?:#.*)?$", re.M)
_WITHOUT_COLON = re.compile(r"^[ \t]*+(\w++)[ \t]*+=", re.M)
_CHARACTER_CLASS = re.compile(r"""\[[^\]'"]+\]\S""")
_NULLS = ("", "null", "~")
_CAPTURE_KEYS = ("history", "observation_hook")  # on by default, so an unreadable file may switch them off


class Config(Struct, frozen=True):
    settings: Settings
    sources: dict[str, str]  # global or project, for each key that is not a default
    problems: list[Problem]
    untrusted: frozenset[str] = frozenset()  # keys whose cloned value waits for `keepd trust`


class _ConfigFile(Struct, frozen=True):
    values: dict[str, SettingValue] = {}
    problems: list[Problem] = []
    overrides: dict[str, SettingValue] = {}  # safer values of dependent keys, which no later layer may change

    def report_unreadable(self, names: Iterable[str], message: str, remedy: str) -> None:
        """Add a problem, and apply the `SAFER_VALUES` of each privacy setting among `names`."""
        assignments = {}
        for name in names:
            for key, value in SAFER_VALUES.get(name, {}).items():
                (self.values if key == name else self.overrides)[key] = value
                assignments[key] = f"{key} is {str(value).lower()}"
        if assignments:
            message += f" Until that is fixed, {', '.join(assignments.values())}."
        self.problems.append(Problem(message, remedy))


def load_config(project: Project, git_wait: float, global_only: bool = False) -> Config:
    settings = Settings()
    sources: dict[str, str] = {}
    problems: list[Problem] = []
    waiting: dict[StorePath, list[str]] = {}
    overrides: dict[str, SettingValue] = {}
    for roots, locate in _layers(project, global_only):
        try:
            if (path := locate()) is None:
                continue
            file = _files.get(path)
            values = dict(file.values)
            for name, value in file.values.items():
                cloned = roots is project and KEYS[name].needs_trust(value, settings)
                if cloned and not is_trusted(project, path, name, value, git_wait):
                    del values[name]
                    waiting.setdefault(path, []).append(name)
        except KeepdError as error:
            file = _ConfigFile()
            file.report_unreadable(_CAPTURE_KEYS, error.message, error.remedy)
            values = file.values
        problems += file.problems
        overrides |= file.overrides
        if isinstance(added := values.get("secret_patterns"), list):  # a clone cannot switch off your own
            values["secret_patterns"] = list(dict.fromkeys([*settings.secret_patterns, *added]))
        settings = msgspec.structs.replace(settings, **values)
        sources |= dict.fromkeys([*values, *file.overrides], roots.scope.value)
    if overrides:
        settings = msgspec.structs.replace(settings, **overrides)
    untrusted = frozenset(name for names in waiting.values() for name in names)
    # CKS's generated file names a tenant and no remote, which leaves nothing to trust.
    names_remote = any(name in untrusted or getattr(settings, name) for name in REMOTE_URL_KEYS)
    for path, names in waiting.items():
        if names := [name for name in names if names_remote or name not in REMOTE_KEYS]:
            verb = "is" if len(names) == 1 else "are"
            message = f"{path} is tracked by git, so its {', '.join(names)} {verb} not in effect yet."
            problems.append(Problem(message, "Read the file, then run `keepd trust`."))
    if settings.bracket_warn >= settings.bracket_critical:
        message = "bracket_warn is not below bracket_critical, so both take their defaults."
        problems.append(Problem(message, "Change one with `keepd config set`."))
        brackets = {name: KEYS[name].default for name in ("bracket_warn", "bracket_critical")}
        settings = msgspec.structs.replace(settings, **brackets)
        sources = {name: source for name, source in sources.items() if name not in brackets}
    return Config(settings, sources, problems, untrusted)


def find_key(name: str) -> Key:
    if key := KEYS.get(normal_key(name)):
        return key
    close = difflib.get_close_matches(normal_key(name), KEYS, n=1)
    remedy = f"Did you mean {close[0]}?" if close else "`keepd config` lists them."
    raise KeepdError(ErrorCode.INVALID, f"There is no setting called {name[:80]!r}.", remedy)


def parse_value(key: Key, typed: str) -> SettingValue:
    """A value typed on a command line, where only a list needs YAML's syntax."""
    is_list = typed.startswith("[") and not (key.name == "secret_patterns" and _CHARACTER_CLASS.match(typed))
    try:
        value = key.parse(Field(key.name, typed, 0, 0).value() if is_list else typed)
    except ValueError:
        message = f"{key.name} must be {key.accepts}, not {one_line(str(key.shown(typed)))[:80]!r}."
        raise KeepdError(ErrorCode.INVALID, message, "Nothing was changed.") from None
    for fault in _pattern_faults(key, value).values():
        raise KeepdError(ErrorCode.INVALID, f"{fault}.", "Nothing was changed.")
    return value


def set_value(
    transaction: Transaction, project: Project, roots: MemoryRoots, key: Key, value: SettingValue
) -> bool:
    """None removes the key. What the user sets is thereby trusted. True if the file changes."""

    def edit(text: str) -> str:
        if broken := _structure_problem(roots.config, text):
            raise KeepdError(ErrorCode.UNREADABLE, broken.message, broken.remedy)
        return set_field(text, key.name, None if value is None else format_value(value))

    written = transaction.edit_text(roots.config, edit)
    if value is not None and roots is project:
        trust(transaction, project, roots.config, {key.name: value})
    return written


def trust_config(transaction: Transaction, project: Project) -> dict[str, str]:
    """Trust the project's present values, and return those that needed it."""
    values: dict[str, SettingValue] = {}
    for path in filter(None, [_cks_file(project), project.config]):
        if found := _files.get(path).values:
            trust(transaction, project, path, dict(found))
            values |= found
    return {
        name: format_value(shown)
        for name, value in values.items()
        if (shown := KEYS[name].shown(value)) is not None
        and KEYS[name].needs_trust(value, Settings(hard_block_threshold=100))
    }


def _layers(project: Project, global_only: bool) -> list[tuple[MemoryRoots, Callable[[], StorePath | None]]]:
    """The files in rising precedence. Even finding one can fail, which must not cost the others."""
    user = project.user
    if global_only or project not in project.scopes:
        return [(user, lambda: user.config)]
    return [
        (user, lambda: user.config),
        (project, lambda: _cks_file(project)),
        (project, lambda: project.config),
    ]


def _cks_file(project: Project) -> StorePath | None:
    return project.control_plane / CKS_CONFIG_NAME if project.control_plane else None


def _load_file(path: StorePath) -> _ConfigFile:
    file = read_text(path, MAX_CONFIG_BYTES)
    if file is None:
        return _ConfigFile()
    if path.name == CKS_CONFIG_NAME:
        return _load_cks_file(path, file.text)
    loaded = _ConfigFile()
    written_names = [normal_key(name) for name in _ASSIGNED_NAME.findall(file.text)]
    if broken := _structure_problem(path, file.text):
        loaded.report_unreadable(written_names, broken.message, broken.remedy)
        return loaded
    fields = read_fields(file.text)
    for name, field in fields.items():
        if key := KEYS.get(name):
            _load_field(loaded, path, key, field)
        elif close := difflib.get_close_matches(name, KEYS, n=1, cutoff=0.85):
            loaded.report_unreadable(close, f"{path}: {name} is not a setting.", f"Did you mean {close[0]}?")
    for name in dict.fromkeys(_WITHOUT_COLON.findall(file.text)):
        if name in KEYS and name not in loaded.values:
            loaded.report_unreadable([name], f"{path}: {name} = … is ignored.", f"Write `{name}: VALUE`.")
            written_names = [other for other in written_names if other != name]
    for name in (name for name in SAFER_VALUES if name in written_names):
        if name not in fields:
            message = f"{path}: {name} is outside the front matter."
            loaded.report_unreadable([name], message, "Put it between the two `---` lines.")
        elif written_names.count(name) > 1 and conflict_line(file.text):
            loaded.report_unreadable([name], f"{path}: {name} has a merge conflict.", "Resolve the conflict.")
    return loaded


def _load_cks_file(path: StorePath, text: str) -> _ConfigFile:
    """Only its remote concerns keepd. `org` is another name for `org_id`, which wins."""
    fields = {field.key: field for field in scan_fields(text)}
    loaded = _ConfigFile()
    for written, name in [("org", "org_id"), *((name, name) for name in REMOTE_KEYS)]:
        if written in fields:
            _load_field(loaded, path, KEYS[name], fields[written])
    return loaded


def _load_field(loaded: _ConfigFile, path: StorePath, key: Key, field: Field) -> None:
    try:
        written = field.value()
        if written not in _NULLS:
            loaded.values[key.name] = value = key.parse(written)
            if isinstance(value, list) and (faults := _pattern_faults(key, value)):
                loaded.values[key.name] = [pattern for pattern in value if pattern not in faults]
                for fault in faults.values():
                    loaded.report_unreadable([key.name], f"{path}: {fault}.", "Correct the pattern.")
    except BadYaml, ValueError:
        message = f"{path}: {key.name} must be {key.accepts}"
        if key.name not in SAFER_VALUES:
            loaded.values[key.name] = key.default
            message += ", so its default applies"
        loaded.report_unreadable([key.name], f"{message}.", f"Run `keepd config set {key.name} VALUE`.")


def _pattern_faults(key: Key, value: SettingValue) -> dict[str, str]:
    """What is wrong with each pattern that cannot be used."""
    faults = {}
    for number, pattern in enumerate(
        value if key.name == "secret_patterns" and isinstance(value, list) else [], 1
    ):
        try:
            compiled(pattern)
        except BadPattern as fault:
            faults[pattern] = f"Pattern {number} of secret_patterns {fault}"
    return faults


def _structure_problem(path: StorePath, text: str) -> Problem | None:
    found = find_front_matter(text)
    if found and not found.closed:
        return Problem(f"{path}: the front matter is never closed, so it is ignored.", "Add a line `---`.")
    if not found and any(field.key in KEYS for field in scan_fields(text)):
        return Problem(f"{path}: its settings are not in front matter.", "Put them between two `---` lines.")
    return None


_files = FileCache(_load_file)
