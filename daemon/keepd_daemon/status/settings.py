"""Settings, trust and pausing."""

from functools import partial

from keepd_daemon.disk.transaction import Transaction
from keepd_daemon.history.retention import RETENTION_KEY, Retention
from keepd_daemon.projects import pause as pauses
from keepd_daemon.projects.config import find_key, load_config, parse_value, set_value, trust_config
from keepd_daemon.projects.git_facts import REQUEST_WAIT
from keepd_daemon.projects.settings import KEYS, Settings
from keepd_daemon.projects.trust import own_links, trust_own_links
from keepd_daemon.review.durable_notes.vault import MANAGED, create_folders, managed_folder
from keepd_daemon.server.call import Call
from keepd_daemon.server.routes import Route, route
from keepd_protocol import project as messages


def routes(retention: Retention) -> list[Route]:
    return [
        route(messages.GetConfig, get_config),
        route(messages.SetConfig, partial(set_config, retention)),
        route(messages.Trust, trust),
        route(messages.Pause, pause),
        route(messages.Resume, resume),
    ]


def get_config(call: Call, request: messages.GetConfig) -> messages.Configuration:
    config = load_config(call.project, REQUEST_WAIT, request.global_scope)
    settings = [
        messages.Setting(
            name,
            key.shown(getattr(config.settings, name)),
            config.sources.get(name, "default"),
            key.description + _managed(name, config.settings),
        )
        for name, key in KEYS.items()
    ]
    return messages.Configuration(
        settings, str(call.project.config), str(call.project.user.config), config.problems
    )


def set_config(retention: Retention, call: Call, request: messages.SetConfig) -> messages.ConfigChange:
    project = call.project
    key = find_key(request.key)
    value = None if request.value is None else parse_value(key, request.value)
    roots = project.user if request.global_scope else project
    before = load_config(project, REQUEST_WAIT, request.global_scope)
    vault = managed_folder(value) if key.name == "knowledge_workspace" and isinstance(value, str) else None
    deletion_notes = []
    is_retention = key.name == RETENTION_KEY
    if (
        is_retention
        and isinstance(value, int | None)
        and (count := retention.count_expiring(project, value, request.global_scope))
    ):
        deletion_notes.append(
            f"This retention deletes {count:,} conversation{'s' * (count != 1)}. After you raise it,"
            " `keepd history import` restores those whose transcripts the host still has."
        )
    if request.dry_run:
        current = key.shown(getattr(before.settings, key.name))
        return messages.ConfigChange(
            key.name, current, key.shown(value), str(roots.config), " ".join(deletion_notes), False
        )

    def plan(transaction: Transaction) -> bool:
        written = set_value(transaction, project, roots, key, value)
        if vault:
            create_folders(transaction, vault)
        return written

    # Setting a value twice is harmless, so this needs no receipt, and can report what really took effect.
    written = call.writer.commit(plan)
    after = load_config(project, REQUEST_WAIT, request.global_scope)
    notes = [problem.message for problem in after.problems if problem not in before.problems]
    if key.shown(value) != value:
        notes.append(f"If that holds a secret, keep {roots.config} out of git.")
    if vault and not vault.is_dir():
        notes.append(f"{value} does not exist, so durable notes will wait.")
    if request.global_scope and load_config(project, REQUEST_WAIT).sources.get(key.name) == "project":
        notes.append(f"This project has its own {key.name}, in {project.config}.")
    old, new = getattr(before.settings, key.name), getattr(after.settings, key.name)
    return messages.ConfigChange(
        key.name,
        key.shown(old),
        key.shown(new if value is None else value),
        str(roots.config),
        " ".join([*deletion_notes, *notes]),
        written or old != new,  # the same value takes effect once it is trusted
    )


def _managed(name: str, settings: Settings) -> str:
    workspace = settings.knowledge_workspace
    return f", in {workspace}/{MANAGED}" if name == "knowledge_workspace" and workspace else ""


def trust(call: Call, request: messages.Trust) -> messages.Trusted:
    project = call.project
    links = own_links(project)

    def plan(transaction: Transaction) -> messages.Trusted:
        trust_own_links(transaction, project, links)
        return messages.Trusted(trust_config(transaction, project), {link.path: link.store for link in links})

    return call.commit(plan)


def pause(call: Call, request: messages.Pause) -> messages.PauseState:
    def plan(transaction: Transaction) -> messages.PauseState:
        pauses.pause(transaction, call.project, everywhere=not request.here)
        return messages.PauseState(paused=True, everywhere=not request.here)

    return call.commit(plan)


def resume(call: Call, request: messages.Resume) -> messages.PauseState:
    def plan(transaction: Transaction) -> messages.PauseState:
        return messages.PauseState(
            paused=False, everywhere=False, elsewhere=pauses.resume(transaction, call.project)
        )

    return call.commit(plan)
