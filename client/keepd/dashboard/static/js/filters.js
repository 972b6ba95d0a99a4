// Forms that narrow a view as they are changed.

import { go } from "./navigation.js";

const PAUSE_MS = 70;

const liveForms = () => [...document.querySelectorAll("form[data-live]")];
let ahead = null; // the form whose fields the address does not have yet
let timer = null;

export function handleFilters() {
  for (const kind of ["input", "submit"]) {
    document.addEventListener(kind, (event) => {
      const form = event.target.closest("form[data-live]");
      if (!form) return;
      event.preventDefault();
      if (!form.checkValidity()) return; // such as a year with two digits so far
      ahead = form;
      clearTimeout(timer);
      timer = setTimeout(() => apply(form), PAUSE_MS);
    });
  }
  document.addEventListener("arrived", ({ detail }) => {
    if (timer) return;
    if (detail.typing || !ahead?.isConnected || !ahead.matches("[role=search]")) ahead = null;
    if (ahead) apply(ahead, new URLSearchParams(location.search)); // a click has overtaken it
    else if (!detail.typing) for (const form of liveForms()) form.reset();
  });
}

// With the search's fields, and the changed form's above them.
function apply(form, others = []) {
  timer = null;
  if (!form.isConnected) return;
  const search = document.querySelector("form[role=search]") ?? form;
  const fields = Object.fromEntries([...others, ...new FormData(search), ...new FormData(form)]);
  const query = new URLSearchParams(Object.entries(fields).filter(([, value]) => value));
  const typing = form.matches("[role=search]");
  go(`${form.getAttribute("action")}?${query}`, { replace: typing, typing });
}
