"""Who will see a write, in a sentence for its reply."""

from keepd_daemon.disk.paths import StorePath
from keepd_daemon.projects.project import Layout, MemoryRoots, Project
from keepd_daemon.projects.settings import Settings

PRIVATE_TEXT_NOTE = "Its private text stays on this machine."


def who_sees(roots: MemoryRoots, settings: Settings, for_me: bool = False) -> str:
    if not isinstance(roots, Project) or roots.base == roots.home.path:
        return "Only you will see it, in every project."
    if for_me:
        return "Only you will see it."
    pushed = bool(settings.supabase_url or settings.postgres_url)
    if roots.layout is Layout.PRIVATE:
        others = ", and whoever shares your remote after a push" * pushed
        return f"This memory is private: only you will see it{others}."
    if roots.repository is None:
        return f"Whoever can read this folder{' or your remote' * pushed} will see it."
    return f"Your team will see it, once it is committed{' or pushed to the remote' * pushed}."


def who_sees_sync(project: Project, settings: Settings, written: list[StorePath]) -> str:
    if not written:
        return ""
    if not project.working_files_are_personal:
        return who_sees(project, Settings())  # a push sends none of a sync's files
    if all(path.private for path in written):
        return who_sees(project, settings, for_me=True)
    return (
        "Your team will see the notes and decision records, once they are committed. The rest is yours alone."
    )
