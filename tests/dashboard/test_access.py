"""Phones, keyboards and eyes."""

from playwright.sync_api import expect

from keepd_protocol.sessions import FailAgent, WaitForUser
from tests.support.dashboard import VIEWS, button
from tests.support.history import live_turn, ran
from tests.support.proposals import numbered, offer

# Each text whose contrast is under 4.5:1. A canvas does the mixing of translucent backgrounds.
FAINT = """() => {
    const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const luminance = (colours) => {
        for (const colour of colours) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
        const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((part) => part / 255)
            .map((part) => part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const behind = (one) => one ? [...behind(one.parentElement), getComputedStyle(one).backgroundColor] : [];
    return [...document.querySelectorAll("body *")].filter((one) => {
        const hasText = [...one.childNodes].some((node) => node.nodeType === 3 && node.data.trim());
        if (!hasText || !one.checkVisibility()) return false;
        const ratio = luminance(behind(one)) / luminance([getComputedStyle(one).color]);
        return Math.max(ratio, 1 / ratio) < 4.5;
    }).map((one) => one.outerHTML);
}"""


def test_on_a_phone_nothing_moves_under_the_finger_or_covers_the_navigation(page, client):
    offer(client, **numbered(1)), offer(client, **numbered(2))
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto("/view/review")
    box, area = page.get_by_label("Select Rule 1"), page.locator(".box").first
    before = box.bounding_box()
    assert min(before["width"], before["height"]) >= 24
    assert min(area.bounding_box()["width"], area.bounding_box()["height"]) >= 44
    box.check()
    assert box.bounding_box() == before
    button(page, "Defer: the selected items").click()
    navigation = page.locator("#views").bounding_box()
    assert page.locator(".toast").bounding_box()["y"] > navigation["y"] + navigation["height"]


def test_j_starts_at_the_first_item_and_a_completed_todo_hands_on_the_focus(page, client):
    offer(client, **numbered(1)), offer(client, **numbered(2))
    for text in ("one", "two", "three"):
        client.add_todo(text)
    page.goto("/view/review")
    for title in ("Rule 1", "Rule 2"):
        page.keyboard.press("j")
        expect(page.locator(".title:focus")).to_have_text(title)
        expect(page.locator(".open .detail h2")).to_have_text(title)
    page.goto("/view/todos")
    first, _, last = page.locator(".todo .verbatim").all_inner_texts()
    page.keyboard.type("jj\n")
    expect(button(page, f"Complete {last}")).to_be_focused()
    page.keyboard.press("Enter")
    expect(button(page, f"Complete {first}")).to_be_focused()


def test_all_text_has_enough_contrast_in_both_themes(page, client, chat):
    live_turn(chat, "Paint", "Done.", ran("make", "boom", failed=True), ran("keepd sync"))
    chat.fill(96).prompt()
    client.record(client.start_session("/kon:quick", "Stuck").id, FailAgent("Yui", "No paint"))
    client.record(client.start_session("/kon:team", "Paint").id, WaitForUser("Plan ready", "plan"))
    client.add_todo("Sand")
    offer(client)
    for kind in ("fact", "decision", "gotcha"):
        client.add(kind, kind, kind)
    for view in (*VIEWS, f"/view/history?conversation={chat.id}&keep=1-0"):
        page.goto(view)
        for theme in ("light", "dark"):
            page.emulate_media(color_scheme=theme)
            assert page.evaluate(FAINT) == [], (view, theme)
