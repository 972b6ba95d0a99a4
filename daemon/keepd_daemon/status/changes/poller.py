"""Noticing what people and other programs change, for as long as someone subscribes.

It compares signatures of the likeliest files, since thousands of session folders would each take a watch.
"""

import contextlib
import itertools
import os
import time
from collections.abc import Iterable, Iterator, Sequence

from keepd_daemon.conversations.known_projects import known_projects
from keepd_daemon.conversations.registry import Registry
from keepd_daemon.disk.reading import Signature, signature
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.entries.store import MAX_WATCHED_PER_FOLDER, ChangeSource, Collection
from keepd_daemon.projects.project import Project
from keepd_protocol.changes import LEASE_SECONDS
from keepd_protocol.errors import KeepdError

MAX_PROJECTS = 30
SURVEY_SECONDS = 10


class ChangePoller:
    def __init__(self, registry: Registry, catalog: Catalog, sources: Sequence[ChangeSource]) -> None:
        self.projects: list[Project] = []
        self._registry = registry
        self._catalog = catalog
        self._sources = sources
        self._subscribers: dict[str, tuple[Project, float]] = {}
        self._signatures: dict[str, Signature | None] = {}
        self._survey_at = 0.0

    def serve(self, project: Project) -> None:
        if str(project.base) not in self._subscribers:
            self._survey_at = 0.0
        self._subscribers[str(project.base)] = project, time.monotonic() + LEASE_SECONDS

    def expect(self, written: set[str]) -> None:
        """keepd's own writes are told of already."""
        for path in written:
            for known in self._signatures.keys() & {path, os.path.dirname(path)}:
                self._signatures[known] = signature(known)
        new = written - self._signatures.keys()
        if any(source.creates_watched_directory(path) for path in new for source in self._sources):
            self._survey()

    def changed(self) -> set[str]:
        before, self._signatures = self._signatures, {path: signature(path) for path in self._signatures}
        changed = {path for path in before if before[path] != self._signatures[path]}
        if changed or time.monotonic() >= self._survey_at:
            self._survey()
        return changed

    def _survey(self) -> None:
        now = time.monotonic()
        self._survey_at = now + SURVEY_SECONDS
        self._subscribers = {base: lease for base, lease in self._subscribers.items() if lease[1] > now}
        askers = [project for project, _ in self._subscribers.values()]
        known = {found.base: found for asker in askers for found in known_projects(self._registry, asker)}
        self.projects = list(known.values())
        paths: set[str] = set()
        for project in dict.fromkeys([*self.projects[:MAX_PROJECTS], *askers]):
            for store in self._catalog.stores:
                with contextlib.suppress(KeepdError):  # `status` names it
                    paths.update(_list_collection_paths(store.collections(project)))
            for source in self._sources:
                with contextlib.suppress(KeepdError):
                    paths.update(source.list_watched_paths(project, subscribed=project in askers))
        self._signatures = {
            path: self._signatures[path] if path in self._signatures else signature(path) for path in paths
        }


def _list_collection_paths(collections: Iterable[Collection]) -> Iterator[str]:
    for collection in collections:
        if not collection.history:
            yield collection.root.location
            for path in itertools.islice(collection.files(), MAX_WATCHED_PER_FOLDER):
                yield from (path.location, os.path.dirname(path))
