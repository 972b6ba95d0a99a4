"""The six working files: their names, their sections, and what a new one holds."""

from msgspec import Struct

from keepd_daemon.disk.cache import FileCache
from keepd_daemon.disk.paths import StorePath
from keepd_daemon.disk.reading import MAX_DOCUMENT_BYTES, in_any_case
from keepd_daemon.entries.erased_text import read_masked_text
from keepd_daemon.projects.project import MemoryRoots
from keepd_daemon.text.dates import today
from keepd_daemon.text.markdown import section_bodies
from keepd_daemon.text.privacy import markup_warning, public_file


class WorkingFile(Struct, frozen=True):
    name: str
    title: str
    sections: tuple[str, ...]
    footer: str = "Last updated"
    personal: bool = False  # in a team memory

    def path(self, memory: StorePath) -> StorePath:
        return in_any_case(memory, f"{self.name}.md")

    def path_in(self, roots: MemoryRoots) -> StorePath:
        return self.path(roots.working if self.personal else roots.memory)

    def template(self) -> str:
        headings = "".join(f"## {section}\n\n" for section in self.sections)
        return f"# {self.title}\n\n{headings}---\n*{self.footer}: {today()}*\n"


ACTIVE_CONTEXT = WorkingFile(
    "active-context",
    "Active Context",
    ("Current Focus", "Next Steps", "Recent Decisions", "Open Questions", "Blockers"),
    footer="Session",
    personal=True,
)
PRODUCT_CONTEXT = WorkingFile(
    "product-context",
    "Product Context",
    ("Project Overview", "Architecture", "Key Stakeholders", "Constraints", "Non-Goals"),
)
PROGRESS = WorkingFile(
    "progress", "Progress Tracker", ("In Progress", "Completed (Recent)", "Backlog"), personal=True
)
PATTERNS = WorkingFile(
    "patterns", "Project Patterns", ("Code Conventions", "Architecture Patterns", "Testing Patterns")
)
GLOSSARY = WorkingFile("glossary", "Project Glossary", ("Terms", "Abbreviations"))
FRICTION = WorkingFile("friction", "Friction Patterns", ("Conventions", "Project-Specific"))

WORKING_FILES = (ACTIVE_CONTEXT, PRODUCT_CONTEXT, PROGRESS, PATTERNS, GLOSSARY, FRICTION)


class PublicDocument(Struct, frozen=True):
    text: str
    bodies: dict[str, str]  # by `title_key`; the empty key holds what is under no `##` heading
    warning: str | None


def read_document(path: StorePath) -> PublicDocument:
    """Any Markdown file of the memory, filtered. A missing one is empty. Raises KeepdError."""
    return _documents.get(path)


def _load(path: StorePath) -> PublicDocument:
    is_log = path.name.endswith("-observations.md")  # a busy day's is long
    file = read_masked_text(path) if is_log else read_masked_text(path, MAX_DOCUMENT_BYTES)
    text = public_file(file.text) if file else ""
    return PublicDocument(text, section_bodies(text), markup_warning(file.text) if file else None)


_documents = FileCache(_load)
