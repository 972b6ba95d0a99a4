"""What a route is given: the daemon, the chosen project, and the address it was asked at."""

import os
from collections.abc import Callable
from functools import cached_property
from urllib.parse import urlencode

import msgspec
from starlette.requests import Request as WebRequest

from keepd.connection import Connection
from keepd.dashboard.wording import short_path
from keepd_protocol.envelope import Request
from keepd_protocol.errors import ErrorCode, KeepdError
from keepd_protocol.overview import KnownProject, ListProjects, OutlineHistory

PAGE_SIZE = 40
CHANNEL = "dashboard"
# Sent when a page refreshes itself, which must never start a daemon that someone has stopped.
UNASKED_HEADER = "keepd-unasked"


class Site:
    def __init__(self, project: str, everywhere: bool) -> None:
        self.daemon = Connection(project, channel=CHANNEL)
        self.running_daemon = Connection(project, channel=CHANNEL, start_daemon=False)
        self.project = self.daemon.project
        self.everywhere = everywhere


class PageRequest:
    def __init__(self, site: Site, request: WebRequest, body: bytes) -> None:
        self.site = site
        self.path: str = request.scope["path"]
        self.path_parts: dict[str, str] = request.path_params
        self.query = {name: value for name, value in request.query_params.items() if value}
        self._body = body
        self._daemon = site.running_daemon if UNASKED_HEADER in request.headers else site.daemon

    def ask[ReplyT](self, request: Request[ReplyT], project: str = "") -> ReplyT:
        return self._daemon.call(request, project=self.known(project) if project else self.chosen)

    @cached_property
    def projects(self) -> list[KnownProject]:
        listed = self._daemon.call(ListProjects(self.site.everywhere))
        wanted = self.query.get("project")
        if wanted and all(project.path != wanted for project in listed) and self._is_in_history(wanted):
            listed += self._daemon.call(ListProjects(), project=wanted)
        return listed

    @cached_property
    def chosen(self) -> str:
        """The project that the page is narrowed to, if any."""
        return self.known(self.query["project"]) if "project" in self.query else ""

    @property
    def everywhere(self) -> bool:
        return self.site.everywhere and not self.chosen

    @property
    def in_view(self) -> list[KnownProject]:
        return [project for project in self.projects if self.chosen in ("", project.path)]

    @property
    def main_project(self) -> KnownProject:
        """For what needs exactly one."""
        return next((project for project in self.in_view if project.enabled), self.in_view[0])

    def known(self, path: str) -> str:
        if not (any(project.path == path for project in self.projects) or self._is_in_history(path)):
            raise KeepdError(ErrorCode.NOT_FOUND, "keepd knows no such project.", "It may have been moved.")
        return path

    def _is_in_history(self, path: str) -> bool:
        """An import brings projects that keepd has not met otherwise."""
        return self.site.everywhere and path in self._daemon.call(OutlineHistory(everywhere=True)).projects

    def name_of(self, path: str) -> str:
        """A project's folder name, or its path if that would be ambiguous."""
        name, short = os.path.basename(path), short_path(path)
        others = (project.path for project in self.projects if project.path != path)
        return short if name in map(os.path.basename, others) or short == "~" else name or short

    def body[T](self, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self._body, type=kind, strict=False)
        except (ValueError, RecursionError) as error:
            raise KeepdError(ErrorCode.BAD_REQUEST, f"The body is malformed: {error}.") from None

    def number(self, name: str, default: int = 0) -> int:
        text = self.query.get(name, str(default))
        if not text.isdecimal() or len(text) > 9:
            raise KeepdError(ErrorCode.BAD_REQUEST, f"`{name}` must be a whole number, 0 or more.")
        return int(text)

    def choice[T](self, name: str, options: tuple[T, ...]) -> T:
        """The first option is the default."""
        return next((option for option in options if option == self.query.get(name)), options[0])

    def link(self, path: str = "", **changes: object) -> str:
        """This page or another, with this one's parameters and some changed. An empty one is removed."""
        return _address(path or self.path, self.query | changes)

    def go(self, path: str, **parameters: object) -> str:
        """Another page, about the same project."""
        return _address(path, {"project": self.query.get("project")} | parameters)


class Page(msgspec.Struct):
    """Which part of a list is shown."""

    offset: int
    more: bool
    total: int | None = None
    size: int = PAGE_SIZE
    parameter: str = "offset"

    @classmethod
    def of(cls, request: PageRequest, total: int, size: int = PAGE_SIZE, parameter: str = "offset") -> Page:
        """Past the end of a list that has shrunk, it is the last page."""
        offset = min(request.number(parameter), max(0, total - 1) // size * size)
        return cls(offset, offset + size < total, total, size, parameter)

    def cut[T](self, items: list[T]) -> list[T]:
        return items[self.offset : self.offset + self.size]


class Done(msgspec.Struct):
    """What a page is told after an action."""

    message: str = ""
    problems: list[str] = []  # with any of these, the form keeps what was typed
    notes: list[str] = []  # worth a longer look, though it was done
    address: str = ""  # where to go on, if the page could not know


def if_found[T](ask: Callable[[], T]) -> T | KeepdError:
    """For the open item of a list, which can be deleted or decided elsewhere while it is looked at."""
    try:
        return ask()
    except KeepdError as error:
        if error.code == ErrorCode.UNAVAILABLE:
            raise
        return error


def _address(path: str, parameters: dict[str, object]) -> str:
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"{path}?{query}" if query else path
