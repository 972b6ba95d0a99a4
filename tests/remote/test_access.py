"""Settings, keys, and what the servers answer."""

import time

import pytest

from keepd import KeepdError
from tests.support.postgres import PASSWORD
from tests.support.postgrest import LEGACY_KEY, PUBLISHABLE_KEY, SECRET_KEY, Answer, Postgrest


def failure(action):
    with pytest.raises(KeepdError) as caught:
        action()
    return str(caught.value)


def answering(*arguments):
    def before(request):
        raise Answer(*arguments)

    return before


@pytest.mark.parametrize("key", [SECRET_KEY, LEGACY_KEY])
def test_both_kinds_of_key_work_from_the_environment(supabase, key):
    machine = supabase.machine(supabase_service_key=None)
    machine.add("fact", "A fact", "Text.")
    assert "no key" in failure(machine.remote_push)
    machine.env = {"KEEPD_SUPABASE_KEY": key}
    assert machine.remote_push().entries == 1
    assert machine.remote_status().key_source == "environment"
    assert not any(key.encode() in data for data in machine.sandbox.files(machine.sandbox.state).values())


def test_the_key_file_must_be_private_and_name_the_host(supabase):
    machine = supabase.machine(supabase_service_key=None)
    port = supabase.api.port
    path = machine.sandbox.write(".config/keepd/supabase-keys", f"localhost:{port} {LEGACY_KEY}\n")
    path.chmod(0o644)
    assert "chmod 600" in failure(machine.remote_push)
    path.chmod(0o600)
    assert "no key" in failure(machine.remote_push)
    path.write_bytes(f"# Keys\r\n\r\n{supabase.api.url}/  {SECRET_KEY}  # work\r\n".encode("utf-8-sig"))
    machine.remote_push()
    path.unlink()
    assert {request.headers["apikey"] for request in supabase.api.requests} == {SECRET_KEY}


def test_a_publishable_key_can_neither_read_nor_write(supabase):
    supabase.insert("project", None, "facts", "## [2026-01-01] Ours")
    machine = supabase.machine(supabase_service_key=PUBLISHABLE_KEY)
    machine.add("gotcha", "A gotcha", "Text.")
    assert "HTTP 401, 42501. Use the project's secret" in failure(machine.remote_push)
    assert "the key may not read it" in machine.keepd("remote", "pull").stdout


def test_replies_are_paged_at_the_size_the_server_chooses(supabase):
    for number in range(7):
        supabase.insert("agent", f"agent {number}", "memory", f"## [2026-01-01] Note {number}")
    supabase.api.max_rows = 2
    machine = supabase.machine()
    assert machine.remote_pull().entries == 7
    assert machine.remote_push().rows == 0


def test_a_push_with_nothing_new_moves_no_content(supabase):
    machine = supabase.machine()
    machine.add("fact", "Capacity", "Twelve cars.")
    machine.remote_push()
    supabase.api.requests.clear()
    assert "Nothing new" in machine.keepd("remote", "push").stdout
    assert supabase.api.requests and not supabase.api.writes
    assert not any(b"Twelve" in request.reply for request in supabase.api.requests)

    supabase.database.query("delete from memory where project_id = %s", supabase.names["project_id"])
    assert machine.remote_push().entries == 1


def test_a_row_written_between_reading_and_writing_is_not_overwritten(supabase):
    machine = supabase.machine()
    machine.add("fact", "Mine", "Text.")

    def interfere(request):
        if len(supabase.api.writes) == 1 and request.method == "POST":
            supabase.insert("project", None, "facts", "## [2026-01-01] Inserted first")
        if len(supabase.api.writes) == 2 and request.method == "PATCH":
            change = "update memory set content = content || %s, updated_at = now() where project_id = %s"
            supabase.database.query(change, "\n## [2026-01-02] Updated first", supabase.names["project_id"])

    supabase.api.before = interfere
    machine.remote_push()
    assert [request.method for request in supabase.api.writes] == ["POST", "PATCH", "PATCH"]
    assert all(title in supabase.rows()["facts"] for title in ("Inserted first", "Updated first", "Mine"))


@pytest.mark.parametrize(
    ("status", "cause"),
    [
        (401, "secret or service_role key"),
        (404, "remote schema"),
        (500, "HTTP 500"),
        (200, "did not answer with rows"),
    ],
)
def test_a_refusal_is_explained_and_queued_without_the_servers_words(supabase, status, cause):
    machine = supabase.machine()
    supabase.api.before = answering(status, {"code": SECRET_KEY, "message": f"Bad key {SECRET_KEY}"})
    message = failure(machine.remote_push)
    assert cause in message and "queued" in message and SECRET_KEY not in message
    assert machine.remote_status().queued.error.message in message


@pytest.mark.parametrize(
    ("status", "body", "cause", "remedy"),
    [
        (540, "Project paused", "project is paused", "Resume it"),
        (402, {"message": f"exceed_egress_quota {SECRET_KEY}"}, "exceeded quota", "billing cycle"),
        (402, {"message": f"overdue_payment {SECRET_KEY}"}, "payment is overdue", "invoices"),
    ],
)
def test_a_suspended_project_keeps_its_push_queued(supabase, sandbox, status, body, cause, remedy):
    machine = supabase.machine(sandbox)
    machine.add("fact", "Capacity", "Twelve cars.")
    supabase.api.before = answering(status, body)
    started_at = time.time()
    for message in (failure(machine.remote_push), failure(machine.remote_pull)):
        assert cause in message and remedy in message and SECRET_KEY not in message

    sandbox.kill_daemon()
    queued = machine.remote_status().queued
    assert cause in queued.error.message and remedy in queued.error.remedy
    assert started_at + 300 <= queued.next_attempt <= time.time() + 300

    supabase.api.before = lambda request: None
    machine.remote_push()
    assert "Twelve cars." in supabase.rows()["facts"] and machine.remote_status().queued is None


def test_retry_after_is_honoured(supabase):
    machine = supabase.machine()
    supabase.api.before = answering(429, None, {"Retry-After": 900})
    started = time.time()
    assert "HTTP 429" in failure(machine.remote_push)
    assert started + 900 <= machine.remote_status().queued.next_attempt <= time.time() + 900


@pytest.mark.parametrize("status", [301, 307])
def test_a_key_follows_no_redirect(supabase, status):
    machine = supabase.machine()
    with Postgrest(supabase.database) as elsewhere:
        supabase.api.before = answering(status, None, {"Location": f"{elsewhere.url}/rest/v1/memory"})
        assert "follows no redirect" in failure(machine.remote_push)
        assert elsewhere.requests == []


def test_plain_text_is_for_loopback_only(supabase):
    # This address would reach the test's own servers, but is no loopback address.
    over_http = supabase.machine(supabase_url=f"http://0.0.0.0:{supabase.api.port}")
    assert "plain HTTP" in failure(over_http.remote_push)
    assert supabase.api.requests == []
    url = supabase.database.url.replace("127.0.0.1", "0.0.0.0")
    assert "SSL" in failure(supabase.machine(supabase_url=None, postgres_url=url).remote_push)


def test_no_output_shows_a_key_or_a_password(direct):
    machine = direct.machine(supabase_service_key=SECRET_KEY)
    wrong = direct.database.url.replace(PASSWORD, "wrong-" + PASSWORD)
    outputs = [
        machine.keepd("config", "set", "postgres_url", wrong),
        machine.keepd("remote", "push", status=1),
    ]
    assert "password authentication failed" in outputs[-1].stderr
    commands = ("config", "trust", "status", "brief", "remote status", "config unset supabase_service_key")
    outputs += [machine.keepd(*command.split(), "--json") for command in commands]
    text = "".join(done.stdout + done.stderr for done in outputs)
    state = b"".join(machine.sandbox.files(machine.sandbox.state).values()).decode(errors="replace")
    assert "keepd:***@127.0.0.1" in text
    for secret in (PASSWORD, SECRET_KEY):
        assert secret not in text and secret not in state


@pytest.mark.parametrize(
    "form",
    [
        "postgresql://keepd:SE/CRET@127.0.0.1:{port}/none",
        "postgresql://keepd:SE@CRET@127.0.0.1:{port}/none",
        "postgresql://keepd:SE?CRET@127.0.0.1:{port}/none",
        "postgresql://keepd:SE%zzCRET@127.0.0.1:{port}/none",
        "postgresql://keepd@127.0.0.1:{port}/none?password=SECRET",
        "postgresql://keepd@127.0.0.1:{port}/none?password=SE&CRET",
        "host=127.0.0.1 port={port} password=SECRET",
    ],
)
def test_an_oddly_written_password_stays_hidden(direct, form):
    machine = direct.machine(postgres_url=form.format(port=direct.database.server.port))
    assert "CRET" not in failure(machine.remote_push) + repr(machine.config()) + repr(machine.remote_status())


def test_a_global_remote_serves_only_projects_that_name_themselves(supabase, sandbox):
    settings = supabase.address | {"org_id": "harbour", "project_id": "everything"}
    lines = "".join(f"{key}: {value}\n" for key, value in settings.items())
    sandbox.write(".ai/memory/.memory-config.md", f"---\n{lines}---\n")
    machine = supabase.machine(sandbox, **dict.fromkeys(settings))
    machine.add("fact", "A fact", "Text.")
    assert "no project_id of its own" in failure(machine.remote_push)
    assert machine.status().problems == []

    machine.configure(project_id=supabase.names["project_id"])
    sandbox.commit(cwd=machine.project)
    assert "keepd trust" in failure(machine.remote_push)
    assert supabase.api.requests == []
    machine.trust()
    assert machine.remote_push().entries == 1

    machine.configure(postgres_url=supabase.database.url, supabase_url=supabase.api.url)
    machine.trust()
    assert "Both supabase_url and postgres_url" in machine.status().problems[0].message
    machine.configure(supabase_url=False)
    assert machine.remote_status().kind == "postgres"


def test_the_schema_is_printed_and_applied_once(direct):
    database = direct.database.server.new_database()
    machine = direct.machine(postgres_url=database.url)
    machine.add("fact", "A fact", "Text.")
    assert "create unique index" in machine.keepd("remote", "schema").stdout
    assert "no table `memory`" in failure(machine.remote_push)
    assert "is ready" in machine.keepd("remote", "schema", "--apply").stdout
    machine.remote_push()
    machine.remote_schema(apply=True)
    assert database.query("select key from memory") == [("facts",)]
    assert database.query("select count(*) from pg_indexes where tablename = 'memory'") == [(2,)]


def test_a_role_under_row_level_security_works_with_a_password_from_the_environment(direct):
    machine = direct.machine(postgres_url=direct.database.url.replace(f"keepd:{PASSWORD}", "teammate"))
    assert "Put it in ~/.pgpass, or in KEEPD_POSTGRES_PASSWORD" in failure(machine.remote_push)
    machine.env = {"KEEPD_POSTGRES_PASSWORD": PASSWORD}
    for title in ("First", "Second"):
        machine.add("fact", title, "Text.")
        assert machine.remote_push().entries == 1
    assert direct.rows()["facts"].count("## [") == 2
