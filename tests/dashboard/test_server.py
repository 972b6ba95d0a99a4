import asyncio
import json
import re
import signal
import socket
from pathlib import Path

import httpx

from keepd.dashboard.app import CALLS, PAGES
from keepd.dashboard.stream import MAX_QUEUED, Listener
from keepd_protocol.changes import Change
from keepd_protocol.sessions import WaitForUser
from tests.support.dashboard import serving
from tests.support.sandbox import wait_for


def test_every_route_needs_the_token_and_a_local_host_and_origin(served):
    routes = [*(f"GET {path}" for path in (*PAGES, "/events", "/static/js/main.js", "/nothing")), *CALLS]
    for method, path in map(str.split, routes):
        for headers in ({}, {"Authorization": "Bearer wrong"}):
            refused = served.stranger.request(method, f"{path}?token=wr%C3%B6ng", headers=headers)
            assert (
                refused.status_code == 401
                and "default-src 'none'" in refused.headers["content-security-policy"]
            )
        for headers in (
            {"Host": "127.0.0.1.example.invalid"},
            {"Origin": "http://127.0.0.1:1"},
            {"Origin": "null"},
        ):
            assert served.script.request(method, path, headers=headers).status_code == 403, (path, headers)


def test_the_token_is_exchanged_for_a_cookie_which_changes_nothing_without_an_origin(served, client):
    exchanged = served.stranger.get(f"/view/todos?show=all&token={served.token}")
    assert (exchanged.status_code, exchanged.headers["location"]) == (303, "/view/todos?show=all")
    assert (
        "HttpOnly" in exchanged.headers["set-cookie"] and served.token not in exchanged.headers["set-cookie"]
    )
    assert (
        served.stranger.get(f"{served.origin}//elsewhere?token={served.token}").headers["location"]
        == "/elsewhere"
    )
    todo = {"text": "Paint", "project": client.project}
    assert served.stranger.post("/do/add-todo", json=todo).status_code == 403
    assert (
        served.stranger.post("/do/add-todo", json=todo, headers={"Origin": served.origin}).status_code == 200
    )
    assert len(client.list_todos().todos) == 1


def test_the_browser_is_given_an_address_that_works_once(enabled):
    opened = enabled.root / "opened"
    program = enabled.write("browser", f'#!/bin/sh\necho "$1" > {opened}\n')
    program.chmod(0o755)
    with serving(enabled, "dashboard", "--port", "0", env={"BROWSER": str(program)}) as served:
        url = wait_for(lambda: opened.exists() and opened.read_text().strip())
        assert served.token not in url
        assert [httpx.get(url, trust_env=False, timeout=60).status_code for _ in range(2)] == [303, 401]


def test_a_taken_port_is_named_wherever_it_was_set(enabled):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        attempts = [
            enabled.keepd("dashboard", "--no-open", "--port", port, status=1),
            enabled.keepd("dashboard", "--no-open", env={"KON_DASHBOARD_PORT": str(port)}, status=1),
        ]
        enabled.write(".kon/config.json", json.dumps({"dashboard_port": port}))
        attempts.append(enabled.keepd("dashboard", "--no-open", status=1))
    for done in attempts:
        assert f"Port {port} is in use" in done.stderr and "--port" in done.stderr and not done.stdout
    assert "0 to 65535" in enabled.keepd("dashboard", "--port", "70000", status=1).stderr


def test_scripts_get_kons_routes(enabled, served, client):
    script = served.script
    past = client.start_session("/kon:ask", "First").id
    waiting = client.start_session("/kon:team", "Second <private>hunter2</private>").id
    client.record(waiting, WaitForUser("Plan ready", "plan"))
    listed = script.get("/sessions").json()
    assert [found["id"] for found in listed] == [waiting, past] and "hunter2" not in str(listed)
    assert listed[0]["steps_waiting"] == ["User"] and listed[1]["log"][0]["agent"] == "System"
    assert [found["id"] for found in script.get("/sessions?offset=1&limit=1").json()] == [past]
    assert [found["checkpoint"]["summary"] for found in script.get("/sessions/waiting").json()] == [
        "Plan ready"
    ]
    assert script.patch(
        f"/sessions/{waiting}", json={"status": "blocked", "current_agent": "Mio"}
    ).json() == {"ok": True}
    assert (client.show_session(waiting).status, client.show_session(waiting).current_agent) == (
        "blocked",
        "Mio",
    )
    folder = client.session_path(past)
    assert script.delete(f"/sessions/{past}").json() == {"deleted": [folder]} and not Path(folder).exists()

    todo, here = client.add_todo("Paint").id, {"project_path": str(enabled.project)}
    assert script.get("/todos").json()[0].items() >= {"id": todo, **here}.items()
    assert script.patch(f"/todos/{todo}", json={**here, "status": "done"}).json()["status"] == "done"
    for method, path, body, status in [
        ("PATCH", f"/sessions/{waiting}", '{"status": "odd"}', 400),
        ("PATCH", f"/sessions/{waiting}", "{", 400),
        ("PATCH", f"/sessions/{waiting}", "{}", 400),
        ("PATCH", f"/sessions/{waiting}", " " * 5_000_000, 413),
        ("PATCH", "/sessions/none", '{"status": "waiting"}', 404),
        ("DELETE", "/sessions/%2e%2e", "", 404),
        ("DELETE", f"/todos/{todo}", json.dumps({"project_path": str(enabled.root)}), 400),
        ("DELETE", "/todos/none", json.dumps(here), 404),
        ("GET", "/view/sessions?offset=-1", "", 400),
        ("GET", f"/view/memory?project={enabled.root}", "", 404),
    ]:
        assert script.request(method, path, content=body).status_code == status, (method, path)
    assert script.request("DELETE", f"/todos/{todo}", json=here).json()["deleted"]["id"] == todo


def test_todos_are_ordered_by_time_however_it_is_spelled(enabled):
    times = {"noon": "2026-03-01T12:00:00Z", "eleven": "2026-03-01T13:00:00+02:00", "one": "2026-03-01 13:00"}
    items = [{"id": name, "created_at": time} for name, time in times.items()]
    enabled.write(enabled.project / ".kon/todos.json", json.dumps({"items": items}))
    with serving(enabled, "dashboard", "--port", "0", "--no-open", "--project", enabled.project) as served:
        assert [todo["id"] for todo in served.script.get("/todos").json()] == ["one", "noon", "eleven"]


def test_project_narrows_everything(enabled, client):
    other = enabled.repository("other")
    elsewhere = enabled.keepd(
        "session", "init", "--command", "/kon:ask", "--task", "Far", cwd=other
    ).stdout.strip()
    client.start_session("/kon:ask", "Near")
    with serving(enabled, "dashboard", "--port", "0", "--no-open", "--project", enabled.project) as served:
        assert [found["task"] for found in served.script.get("/sessions").json()] == ["Near"]
        assert served.script.delete(f"/sessions/{elsewhere}").status_code == 404


def test_changes_are_pushed_and_an_open_stream_does_not_delay_stopping(served, client):
    with served.script.stream("GET", "/events") as events:
        changes = (json.loads(line[6:]) for line in events.iter_lines() if line.startswith("data: "))
        assert next(changes)["state"] == "connected"
        client.add_todo("Paint")
        assert any(change["topic"] == "todo" for change in changes)
        served.process.send_signal(signal.SIGINT)
        list(changes)  # ends, and is not cut off
        assert served.process.wait(20) == 130


def test_a_page_that_falls_behind_is_told_so_and_its_queue_stays_bounded():
    async def flood():
        listener = Listener()
        for number in range(10 * MAX_QUEUED):
            listener.offer(Change("todo", number))
        await asyncio.sleep(0)
        return [listener.queue.get_nowait() for _ in range(listener.queue.qsize())]

    queued = asyncio.run(flood())
    assert (
        len(queued) <= MAX_QUEUED and queued[0].state == "missed" and queued[-1].time == 10 * MAX_QUEUED - 1
    )


def test_the_demo_serves_sample_data_and_leaves_nothing_behind(sandbox):
    before = sandbox.files()
    with serving(sandbox, "demo", "--dashboard", "--no-open") as served:
        now = served.script.get("/").text
        assert all(text in now for text in ("Snapshot and release", "Codex", "Gemini CLI", "1 compaction"))
        assert "the excerpt is in the cited file" in served.script.get("/view/review").text
        assert len(served.script.get("/sessions/waiting").json()) == 2
        assert "high tide an hour late" in served.script.get("/view/history?q=clocks").text
        assert "tides/json_cache.py is gone" in served.script.get("/view/memory?pane=check").text
        home = Path(re.search(r'/[^"]*keepd-demo-\w+', now)[0])
    assert not home.exists() and sandbox.files() == before
