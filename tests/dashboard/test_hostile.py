import json
from urllib.parse import urlencode

from playwright.sync_api import expect

from keepd.dashboard.markup import diff_lines
from tests.support.chat import Chat
from tests.support.dashboard import VIEWS
from tests.support.history import past_conversation, ran, said
from tests.support.proposals import offer

TAGS = "\"'></textarea></title><img src=/loaded onerror=ran=1 class=planted><script>ran=1</script>{{7*7}}"
TEXT = f"{TAGS} <private>hunter2</private>"
MARKDOWN = f"""{TEXT}

![picture](/loaded) [script](javascript:ran=1) [data](data:text/html,x) [local](/loaded) <javascript:ran=1>
[web](https://example.invalid/ "{TAGS[1:]}") ![far](https://example.invalid/a.png)

<style>@import "/loaded";</style><iframe src=/loaded></iframe>

```planted
{TAGS}
```
"""
PLANTED = """() => [...document.querySelectorAll("main *, #toasts *, dialog *")].filter(one =>
    one.matches("img, script, style, iframe, [style], [class*=planted]")
    || one.getAttributeNames().some(name => name.startsWith("on"))
    || one.matches(".prose a:not([href^='https://'][rel~=noreferrer])")).map(one => one.outerHTML)"""


def plant(sandbox, client):
    """Markup in every field that a view shows. Returns the addresses of the open items."""
    folder = sandbox.repository("<img src=x class=planted>\"'")
    sandbox.keepd("init", cwd=folder)
    (folder / ".git/HEAD").write_text("ref: refs/heads/<img/class=planted>\n")
    Chat(sandbox, folder, model=TAGS).use(1000).prompt(TEXT)
    Chat(sandbox).fill(96).prompt(TEXT)
    row = {"ts": TEXT, "agent": TEXT, "summary": TEXT}
    session = dict.fromkeys(("task", "command", "project_path", "started_at", "current_agent", TEXT), TEXT)
    session |= {f"steps_{state}": [TEXT] for state in ("completed", "pending", "failed", "waiting")}
    session |= {"status": "waiting", "log": [row], "checkpoint": {**row, "after": TEXT}}
    sessions, odd_name = ".kon/projects/<img class=planted>/sessions", "<img class=planted>.txt"
    sandbox.write(f"{sessions}/one/session.json", json.dumps(session))
    sandbox.write(
        f"{sessions}/two/session.json", json.dumps(session | {"status": TAGS, "current_agent": TEXT})
    )
    sandbox.write(f"{sessions}/broken/session.json", TEXT)
    sandbox.write(f"{sessions}/one/plan.md", MARKDOWN)
    sandbox.write(f"{sessions}/one/{odd_name}", MARKDOWN)
    sandbox.write(f"{sessions}/one/secret.md", "---\nprivate: true\n---\nhunter2")
    todo = {"id": TAGS, "text": TEXT, "created_at": TAGS}
    sandbox.write(sandbox.project / ".kon/todos.json", json.dumps({"items": [todo]}))
    entry = client.add("fact", TAGS, MARKDOWN, tags=["planted"]).id
    client.forget(client.add("gotcha", TAGS, "Gone").id)
    texts = dict.fromkeys(("rationale", "uncertainty", "source", "excerpt"), TEXT)
    item = offer(client, name=f"A {TAGS}", description=TAGS, body=MARKDOWN, **texts).id
    entry = client.edit(entry, body=f"{MARKDOWN}.", reason=TAGS).id
    past_conversation(sandbox, "marked", said(TEXT, MARKDOWN, ran(TEXT, TEXT, failed=True), gitBranch=TAGS))
    client.history_import()
    opened = [
        ("history", {"conversation": "marked", "keep": "1-0", "q": TAGS}),
        ("memory", {"entry": entry, "edit": 1}),
        *(
            ("sessions", {"session": "one", "artifact": name})
            for name in ("", "plan.md", odd_name, "secret.md")
        ),
        ("review", {"item": item, "edit": 1}),
        ("memory", {"entry": entry}),
        ("memory", {"pane": "forgotten"}),
        ("memory", {"q": TAGS, "entry": TAGS}),
        ("memory", {"kind": TAGS[:39] + "planted"}),
    ]
    return [f"/view/{view}?{urlencode(query)}" for view, query in opened]


def test_stored_markup_stays_text_even_without_the_policy_and_private_text_is_not_served(
    browser, served, enabled, client
):
    addresses = plant(enabled, client)
    with browser.new_context(base_url=served.origin, bypass_csp=True) as context:
        page, asked = context.new_page(), []
        page.route("https://**", lambda route: route.abort())
        page.on("request", lambda request: asked.append(request.url))
        page.goto(served.url)
        for address in (*VIEWS, *addresses):
            assert "hunter2" not in page.goto(address).text(), address
            expect(page.locator("main")).to_contain_text("<img src=/loaded")
            assert page.evaluate(PLANTED) == [] and page.evaluate("window.ran") is None, address
        page.goto("/view/review")
        page.keyboard.press("d")
        expect(page.locator("#toasts")).to_contain_text("<img src=/loaded")
        page.goto("/view/todos")
        page.get_by_title("Delete").click()
        expect(page.get_by_role("dialog")).to_contain_text("<img src=/loaded")
        assert page.evaluate(PLANTED) == []
    own = tuple(served.origin + start for start in ("/?token=", "/view/", "/static/", "/events", "/do/"))
    assert {url for url in asked if not url.startswith(own)} == {f"{served.origin}/"}
    assert not any(
        "hunter2" in served.script.get(path).text for path in ("/sessions", "/sessions/waiting", "/todos")
    )


def test_the_policy_stops_markup_that_did_get_in(browser, served):
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(served.url)
        with page.expect_console_message(lambda said: "Content Security Policy" in said.text):
            page.evaluate("markup => { document.body.innerHTML = markup }", TAGS)
        assert page.evaluate("window.ran") is None


def test_a_diff_keeps_lines_that_look_like_its_headers():
    diff = "--- /dev/null\n+++ /a\n@@ -0,0 +1 @@\n+++ b\n--- c\n same"
    assert list(diff_lines(diff)) == [
        ("file", "/a"),
        ("added", "+++ b"),
        ("removed", "--- c"),
        ("same", " same"),
    ]
