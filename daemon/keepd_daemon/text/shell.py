"""What a shell command runs, what for, and whether a text names that."""

import os
import re
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

MAX_INVOCATIONS = 8
_SCANNED_CHARACTERS = 4000


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These run the word that follows their options.
_WRAPPERS = _names("sudo env time timeout nice nohup exec xargs npx bunx uvx if then else do while until !")
_RUNNERS = _names("uv poetry pipenv pdm hatch bundle")  # with `run` or `exec`
_INTERPRETERS = re.compile(r"(?:python[\d.]*|(?:ba|z)?sh|node|tsx|ruby|perl|source|\.)")
# These do too many things for their name alone to say which.
_TOOLBOXES = _names(
    "git gh make just mise task go cargo npm pnpm yarn bun deno pip uv poetry bundle docker podman kubectl"
    " helm terraform aws gcloud az brew apt apt-get systemctl dotnet mvn gradle rake rails keepd"
)
# These run all the time, so a text must give their options too.
_PLAIN = _names(
    "ls cat cd cp mv rm mkdir echo printf grep rg find sed awk head tail sort wc nl test true touch chmod"
    " tee diff cut tr date pwd export set sleep kill which for done fi curl tar jq"
)
_READERS = _names(
    "ls cat grep rg find sed awk head tail sort wc nl test diff cut tr date pwd which echo printf jq"
    " true for done fi"
)
_GIT_READERS = _names("status diff log show grep blame rev-parse ls-files branch merge-base remote config")
_SELECTORS = _names("-k -run -t --filter --grep")
_CHECK = re.compile(
    r"(?<![a-z])(?:tests?|specs?|build|lint|check|typecheck|vet|fmt|clippy|verify|compile|ci|e2e|bench)(?![a-z])"
    r"|^(?:pytest|unittest|tox|nox|mypy|pyright|ruff|flake8|tsc|eslint|jest|vitest|mocha|playwright|rspec"
    r"|phpunit|ctest|cmake|ninja|bazel|xcodebuild|shellcheck|pre-commit|gradlew?|make|mvn)\b"
)
_HEREDOC = re.compile(r"<<-? ?['\"\\]?(\w+)['\"]?([^\n]*)\n.*?(?:^\s*\1$|\Z)", re.S | re.M)
_TOKEN = re.compile(r"""[;&|()\n]|(?:"(?:\\.|[^"\\])*+"|'[^']*+'|\\.|[^\s;&|()])++""", re.S)
_SETTING = re.compile(r"\w+=|-|\d+[smh]?$")
_CODE = re.compile(r"`+([^`]+)`")


class Invocation(Struct, frozen=True):
    """A program with the words that choose what it does, such as `npm run build`; or a script's path."""

    words: tuple[str, ...] = ()
    arguments: tuple[str, ...] = ()
    script: str = ""

    @property
    def name(self) -> str:
        return " ".join(self.words) or os.path.basename(self.script)

    @property
    def only_looks(self) -> bool:
        return self.name in _READERS or (self.name[:4] == "git " and self.name[4:] in _GIT_READERS)

    @property
    def is_check(self) -> bool:
        """It builds, tests or lints."""
        return not (self.only_looks or self.name.startswith(("git ", "gh "))) and bool(
            _CHECK.search(self.name)
        )

    def covers(self, other: Invocation) -> bool:
        """The same program, on the same paths or folders that hold them, and on one of the same tests."""
        (paths, tests), (their_paths, their_tests) = self._scope(), other._scope()
        same_tests = not tests or any(name.startswith(ours) for name in their_tests for ours in tests)
        same_paths = all(any(path.startswith(ours) for ours in paths) for path in their_paths)
        return self.name == other.name and same_paths and same_tests

    def _scope(self) -> tuple[list[str], list[str]]:
        """Its paths, of which the empty one holds all, and the names of the tests that it selects."""
        paths, tests = [], []
        for before, word in pairwise(["", *self.arguments]):
            if before in _SELECTORS:
                tests += re.findall(r"\w+", word)
            elif word not in self.words and not re.match(r"-|\d|[<>]", word) and not before.endswith(">"):
                paths += (
                    [word.strip(".").lstrip("/")] if "/" in word or "." in word or before[:2] != "--" else []
                )
        return paths or [""], tests

    def named_in(self, text: str) -> float:
        """0 if the text does not name it; more, the more of its arguments the text gives too."""
        program = self.words[0]
        phrase = r"\s+".join(map(re.escape, self.words))
        closest = 0.0
        for mention in re.finditer(
            rf"(?<![\w./-]){phrase}(?![\w/-]|[.:]\w)((?: [^\s`]+){{0,4}})", text, re.I
        ):
            following = [word.rstrip(".,;:") for word in mention[1].split()]
            options = [word for word in following if word.startswith("-") and word.strip("-")]
            shared = sum(word in self.arguments for word in following)
            in_code = any(span.start() < mention.start() < span.end() for span in _CODE.finditer(text))
            if program in _PLAIN and not (options and set(options) <= set(self.arguments)):
                continue
            if program == "git" and following[:1] == options[:1] != [] and not shared:
                continue  # a warning about `git push --force` is not one about `git push`
            if (
                len(self.words) == 1
                and (program in _TOOLBOXES or _INTERPRETERS.fullmatch(program))
                and not (in_code and not following)
            ):
                continue
            if len(self.words) == 1 and in_code and self._does_another_thing(following):
                continue
            closest = max(closest, 1 + shared)
        return closest

    def _does_another_thing(self, following: list[str]) -> bool:
        """As `alembic downgrade` and `alembic upgrade` do."""
        theirs, ours = "".join(following[:1]), "".join(self.arguments[:1])
        return theirs.isalpha() and ours.isalpha() and theirs != ours


def hides_status(command: str) -> bool:
    """A pipe, or a fallback, ends well whatever came before it."""
    return "|" in re.sub(r"'[^']*'|\"[^\"]*\"", "", command) and "pipefail" not in command


def invocations(command: str, cwd: str) -> list[Invocation]:
    """Words in quotes, comments and here-documents are data, and run nothing."""
    return _invocations(command[:_SCANNED_CHARACTERS], cwd)


@lru_cache(maxsize=64)
def _invocations(command: str, cwd: str) -> list[Invocation]:
    text = re.sub(r"\\\n|\d*>&[\d-]", " ", _HEREDOC.sub(r"\2", command))
    text = re.sub(r"(?<!=)\$\([^()]*\)", "$_", text)  # as an argument, its output is only a word
    steps: list[list[str]] = [[]]
    in_comment = False
    for token in _TOKEN.findall(text):
        in_comment = token != "\n" and (in_comment or token.startswith("#"))
        if token in ";&|()\n" and not in_comment:
            steps.append([])
        elif not in_comment:
            steps[-1].append(token.strip("\"'"))
    found = []
    for words in filter(None, map(_unwrapped, steps)):
        if words[0] == "cd" and words[1:]:
            cwd = os.path.join(cwd, words[1])
        elif invocation := _invocation(words, cwd):
            found.append(invocation)
    return list(dict.fromkeys(found))[:MAX_INVOCATIONS]


def _unwrapped(words: list[str]) -> list[str]:
    while words:
        if words[0] in _RUNNERS and words[1:2] in (["run"], ["exec"]):
            words = words[2:]
        elif words[0] in _WRAPPERS or _SETTING.match(words[0]):
            words = words[1:]
        elif _INTERPRETERS.fullmatch(os.path.basename(words[0])) and words[1:]:
            if words[1] in ("-c", "-lc", "-e", "-"):
                return _unwrapped("".join(words[2:3]).split()) if words[0].endswith("sh") else words[:2]
            words = words[1:]
        else:
            break
    return words


def _invocation(words: list[str], cwd: str) -> Invocation | None:
    program, *arguments = words
    if re.search(r"(?:^/usr|^|venv|node_modules)/\.?bin/", program):  # an installed program
        program = os.path.basename(program)
    if "/" in program or re.search(r"\.(?:py|sh|[mc]?js|ts|rb|pl)$", program):
        return Invocation((), tuple(arguments), os.path.normpath(os.path.join(cwd, program)))
    if not re.fullmatch(r"\w[\w.+-]*", program):
        return None
    if program in _READERS and not any(argument.startswith("-") for argument in arguments):
        return None
    chosen = [program]
    if program in _TOOLBOXES:
        names = [word for word in arguments if re.fullmatch(r"[a-zA-Z][\w:-]*", word)]
        chosen += names[: 2 if names[:1] in (["run"], ["compose"]) and program != "go" else 1]
    return Invocation(tuple(chosen), tuple(arguments))
