"""Search, grep, import and export."""

import msgspec

from keepd_daemon.entries.catalog import Catalog
from keepd_daemon.search.service import SearchService
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_protocol.knowledge import EntryView
from keepd_protocol.recall import (
    Export,
    GetModel,
    Grep,
    Import,
    Imported,
    Lines,
    ModelState,
    Offers,
    Results,
    Search,
    Survey,
)


class SearchHandlers:
    def __init__(self, catalog: Catalog, service: SearchService) -> None:
        self._catalog = catalog
        self._service = service

    def routes(self) -> list[Route]:
        return [
            route(Search, self.search),
            route(Grep, self.grep),
            route(GetModel, self.get_model),
            route(Export, self.export),
            route(Import, self.import_notes),
            route(Survey, self.survey),
        ]

    def search(self, call: Call, request: Search) -> Results:
        return self._service.finder(call).search(request)

    def grep(self, call: Call, request: Grep) -> Lines:
        return self._service.finder(call).grep(request)

    def get_model(self, call: Call, request: GetModel) -> ModelState:
        return self._service.finder(call).model(request.download)

    def export(self, call: Call, request: Export) -> list[EntryView]:
        return msgspec.convert(
            self._service.finder(call).entries(request.where), list[EntryView], from_attributes=True
        )

    def import_notes(self, call: Call, request: Import) -> Imported:
        from keepd_daemon.search.importers.importing import Importer
        from keepd_daemon.search.importers.sources import read_source

        project = call.project
        roots = project.user if request.global_scope else project
        source = read_source(project, roots, request)
        importer = Importer(self._catalog, project, roots, source, None if request.dry_run else call.writer)
        return importer.run(request.audience, call.config.settings, call.progress)

    def survey(self, call: Call, request: Survey) -> Offers:
        from keepd_daemon.search.importers.survey import offers

        folders = call.config.settings.memory_folders
        return Offers(offers(call.project, request, folders), folders)
