// Keyboard shortcuts. A key does what a click on the visible element with that `data-key` would.

const TYPED_IN = "textarea, select, input:not([type=checkbox], [type=radio])";
const CHOSEN = "[aria-current]:not([data-unasked]), .row:has(:checked) [aria-current]";
const STEPS = { j: 1, k: -1 };

export function handleKeys() {
  const enabled = document.getElementById("use-keys");
  enabled.checked = localStorage.keys !== "off";
  enabled.addEventListener("change", () => (localStorage.keys = enabled.checked ? "on" : "off"));
  document.getElementById("show-keys").addEventListener("click", () => document.getElementById("keys").showModal());

  document.addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open]")) return;
    // Held down, it would go on to the row that takes this one's place.
    if (event.repeat && event.key === "Enter" && event.target.matches("button")) event.preventDefault();
    if (event.target.matches(TYPED_IN)) inField(event);
    else if (enabled.checked && !(event.ctrlKey || event.metaKey || event.altKey)) onPage(event);
  });
}

function inField(event) {
  if (event.key === "Escape") {
    event.preventDefault();
    event.target.blur();
  } else if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.target.form?.matches(".editor")) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
}

function onPage(event) {
  if (event.key in STEPS) return step(STEPS[event.key]);
  const target = [...document.querySelectorAll("[data-key]")].find(
    (one) => one.dataset.key === event.key && one.checkVisibility(),
  );
  // A key that is held down must not decide one item after another.
  if (!target || event.repeat) return;
  event.preventDefault();
  if (target.matches(TYPED_IN)) target.focus();
  else target.click();
}

function step(direction) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const focused = rows.findIndex((row) => row.closest(".row").contains(document.activeElement));
  // An item that the page opened by itself has not been stepped on, unless it is ticked.
  const from = focused >= 0 ? focused : rows.findIndex((row) => row.matches(CHOSEN));
  const row = rows[from < 0 ? 0 : from + direction];
  row?.focus();
  if (row?.matches("a")) row.click();
}
