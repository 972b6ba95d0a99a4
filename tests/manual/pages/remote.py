from tests.support.postgres import Postgres


def a_remote_and_an_entry(reader):
    keepd = reader.sandbox.keepd
    url = reader.cleanup.enter_context(Postgres()).new_database().url
    for key, value in {"postgres_url": url, "org_id": "acme", "project_id": "ferry"}.items():
        keepd("config", "set", key, value)
    keepd("remote", "schema", "--apply")
    keepd("add", "gotcha", "Kiosk clock drifts", "Four minutes a week.")


def the_entry_is_lost(reader):
    (reader.sandbox.memory / "project/gotchas.md").unlink()


BEFORE = {"keepd remote push": a_remote_and_an_entry, "keepd remote pull": the_entry_is_lost}
