"""The way in to search. The engine and the model are loaded at their first use."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from keepd_daemon.conversations.hook_call import HookCall
from keepd_daemon.disk.transaction import Change
from keepd_daemon.drift.watch import REQUEST_WAIT, CodeWatch
from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.entries.tombstones import Forgotten, get_entry_log_path
from keepd_daemon.lazy import OnDemand
from keepd_daemon.projects.home import Home
from keepd_daemon.projects.project import Project
from keepd_daemon.projects.settings import Settings
from keepd_daemon.search.cache import Caches
from keepd_daemon.search.semantic.location import locate
from keepd_daemon.server.call import Call
from keepd_daemon.text.entry import Entry
from keepd_protocol.errors import KeepdError

if TYPE_CHECKING:
    from keepd_daemon.search.finder import Finder
    from keepd_daemon.search.indexes import SearchIndexes
    from keepd_daemon.search.semantic.model import Model
    from keepd_daemon.search.semantic.service import Meaning


class SearchService:
    def __init__(self, home: Home, catalog: Catalog, watch: CodeWatch, caches: Caches) -> None:
        self._caches = caches
        self._watch = watch
        self._home = home
        self._indexes = OnDemand(partial(_open_indexes, catalog, caches))
        self._meaning = OnDemand(partial(_open_meaning, home))

    def finder(self, call: Call) -> Finder:
        from keepd_daemon.search.finder import Finder

        indexes, meaning = self._indexes.get(), self._meaning.get()
        report = partial(self._watch.report, call.project, REQUEST_WAIT)
        return Finder(indexes, meaning, call.project, lambda: call.config.settings, call.progress, report)

    def has_meaning(self, call: Call) -> bool:
        """Loads nothing."""
        try:
            return bool(locate(call.project.home, call.known_settings).files())
        except KeepdError:
            return False

    def close_in_meaning(self, call: Call) -> tuple[list[tuple[str, str]], str]:
        """Pairs of ids, or what keeps a model that is set up from finding them."""
        try:
            return self.finder(call).close_pairs() if self.has_meaning(call) else [], ""
        except KeepdError as error:
            return [], f"Entries were compared by their words alone. {error}"

    def recall(self, hook: HookCall) -> None:
        if hook.settings.prompt_recall or hook.settings.edit_recall:
            from keepd_daemon.search.hooks import Recaller

            Recaller(self._indexes.get(), self._watch).react(hook)

    def model_for(self, settings: Settings) -> Model | None:
        """None without the semantic extra, or without a model."""
        try:
            locate(self._home, settings).files()  # before the engine is loaded for nothing
            return self._meaning.get().model(settings)
        except KeepdError:
            return None

    def likely_entries(self, project: Project, entry_id: str) -> Iterator[Entry]:
        """Those of the file that a loaded index has this id in, read from the disk."""
        hidden = Forgotten(project).hidden
        for file in self._indexes.made.locate(project, entry_id) if self._indexes.made else ():
            yield from (entry for entry in file.collection.read(file.path) if entry.id not in hidden)

    def on_change(self, change: Change) -> None:
        if self._indexes.made:
            self._indexes.made.hint(change.path)
            if change.path == get_entry_log_path(self._home).location:
                self._indexes.made.update_forgotten()

    def drop_indexes(self) -> None:
        if self._indexes.made:
            self._indexes.made.drop_all()

    def tidy(self) -> None:
        self._caches.sweep()
        for part in self._loaded():
            part.tidy()

    def close(self) -> None:
        for part in self._loaded():
            part.close()

    def _loaded(self) -> list[SearchIndexes | Meaning]:
        return [part for part in (self._indexes.made, self._meaning.made) if part]


def _open_indexes(catalog: Catalog, caches: Caches) -> SearchIndexes:
    from keepd_daemon.search.indexes import SearchIndexes

    return SearchIndexes(catalog, caches)


def _open_meaning(home: Home) -> Meaning:
    from keepd_daemon.search.semantic.service import Meaning

    return Meaning(home)
