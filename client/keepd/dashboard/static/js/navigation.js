// Showing another address, or the same one afresh, without reloading the page.

import { morph } from "./morph.js";
import { toast } from "./toasts.js";

const REFRESH_GAP_MS = 300;
const main = document.getElementById("main");

let latest = null; // the request whose answer is to be shown
let busy = 0;
let refreshWanted = false;
let refreshing = false;

export function handleLinks() {
  pinAddress();
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    const modified = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
    if (!link || event.defaultPrevented || link.target || link.hash || modified) return;
    event.preventDefault();
    go(link.href).then(() => link.rel && link.closest(".detail, main")?.scrollIntoView());
  });
  main.querySelector("[data-focus]")?.focus();
  addEventListener("popstate", () => go(location.href, { replace: true }));
}

// With `typing`, the fields are ahead of the address and are left alone.
export async function go(address, { replace = false, typing = false } = {}) {
  const before = location.pathname;
  try {
    const page = await load(address, {});
    if (!page) return;
    history[replace ? "replaceState" : "pushState"](null, "", address);
    if (!typing && document.activeElement.type === "date") document.activeElement.blur();
    show(page);
  } catch {
    toast("The dashboard does not answer. Run `keepd dashboard` and open the address it prints.", true);
    return;
  }
  if (location.pathname !== before) {
    scrollTo(0, 0);
    main.focus({ preventScroll: true });
  }
  document.dispatchEvent(new CustomEvent("arrived", { detail: { typing } }));
  if (typing) return;
  const first = main.querySelector("[data-focus]");
  if (!first?.form?.contains(document.activeElement)) first?.focus();
}

// For changes that the user did not ask for: it waits its turn, and a burst costs one request at a time.
export async function refresh() {
  refreshWanted = true;
  if (refreshing) return;
  refreshing = true;
  while (refreshWanted) {
    if (!busy) {
      refreshWanted = false;
      const page = await load(location.href, { "Keepd-Unasked": "1" }).catch(() => null);
      if (page && !busy && page.status !== 503) show(page);
    }
    await new Promise((resume) => setTimeout(resume, busy ? 20 : REFRESH_GAP_MS));
  }
  refreshing = false;
}

// No refresh is shown while `work` runs, since it will move on to another address.
export async function undisturbed(work) {
  busy += 1;
  main.ariaBusy = "true";
  try {
    return await work();
  } finally {
    busy -= 1;
    main.ariaBusy = busy ? "true" : null;
  }
}

// Null if a later request has overtaken it.
async function load(address, headers) {
  const request = (latest = Symbol());
  const read = async () => {
    const response = await fetch(address, { headers });
    return [response.status, new DOMParser().parseFromString(await response.text(), "text/html")];
  };
  const [status, page] = await (headers["Keepd-Unasked"] ? read() : undisturbed(read));
  if (!page.getElementById("main")) throw new Error(`Not a page: ${status}`);
  return request === latest ? { status, page } : null;
}

function show({ page }) {
  const focused = document.activeElement;
  const wasInside = main.contains(focused);
  const rows = [...main.querySelectorAll("[data-row]")];
  const place = rows.findIndex((row) => row.closest(".row").contains(focused));
  document.title = page.title;
  for (const id of ["views", "main"]) morph(document.getElementById(id), page.getElementById(id));
  pinAddress();
  document.dispatchEvent(new Event("shown"));
  // Focusing a date field again would drop the digit that was just typed.
  if (wasInside && !(focused === document.activeElement && focused.checkVisibility())) {
    // When a row goes, its neighbour takes the focus.
    const neighbours = place < 0 ? [] : [...rows.slice(place), ...rows.slice(0, place).reverse()];
    const candidates = [focused, ...main.querySelectorAll("[data-row][aria-current], .detail"), ...neighbours, main];
    candidates.find((one) => one.isConnected && one.checkVisibility()).focus({ preventScroll: true });
  }
}

// The server may say more exactly than the address did what it has shown.
function pinAddress() {
  if (main.dataset.address) history.replaceState(null, "", main.dataset.address);
}
