// What was typed or chosen in a form with `data-draft` stays in this tab until it is saved or discarded.
// A draft from an editor has a title and an address, and is listed above the view while its editor is not shown.

import { go } from "./navigation.js";

const drafts = JSON.parse(sessionStorage.drafts ?? "{}");
const shelf = document.getElementById("drafts");

export const draftOf = (name) => drafts[name];

export function keepDrafts() {
  document.addEventListener("input", ({ target }) => noteDraft(target));
  document.addEventListener("shown", restore);
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    if (link?.hasAttribute("data-discard")) dropDraft(link.closest("form"));
    const address = drafts[link?.dataset.of]?.address;
    if (!address) return;
    event.preventDefault();
    go(address);
  });
  addEventListener("beforeunload", (event) => {
    if (Object.values(drafts).some((draft) => draft.title)) event.preventDefault();
  });
  restore();
}

export function noteDraft(field) {
  const { form, name } = field;
  if (!form?.dataset.draft || !name) return;
  const draft = (drafts[form.dataset.draft] ??= { values: {} });
  draft.values[name] = field.type === "checkbox" ? field.checked : field.value;
  if (form.elements.version) {
    draft.version ??= form.elements.version.value;
    (draft.originals ??= {})[name] ??= field.defaultValue;
  }
  if (form.matches(".editor")) Object.assign(draft, { title: form.dataset.title, address: location.href });
  store();
}

// Two forms may share a draft, so only this one's fields go.
export function dropDraft(form) {
  HTMLFormElement.prototype.reset.call(form);
  const draft = drafts[form.dataset.draft];
  if (!draft) return;
  for (const { name } of form.querySelectorAll("[name]")) delete draft.values[name];
  drafts[form.dataset.draft] = { values: draft.values };
  store();
}

// After a refusal, with the other edit on the page: saving again replaces that edit on purpose.
export function rebaseDraft(form) {
  const originals = drafts[form.dataset.draft]?.originals ?? {};
  for (const name of Object.keys(originals)) originals[name] = form.elements[name].defaultValue;
  store();
}

// For a text that was taken from its field and then refused.
export function giveBack(field, text) {
  if (field.isConnected && !field.value) {
    field.value = text;
    noteDraft(field);
  } else {
    drafts[`refused-${Date.now()}`] = { title: text.slice(0, 80), values: { text } };
    store();
  }
  restore();
}

function store() {
  try {
    sessionStorage.drafts = JSON.stringify(drafts);
  } catch {
    // Full. The drafts still last as long as the page, which asks before it is left.
  }
}

function restore() {
  for (const field of document.querySelectorAll("form[data-draft] [name]:is(input, textarea, select)")) {
    const value = drafts[field.form.dataset.draft]?.values[field.name];
    if (value !== undefined) fill(field, value);
  }
  for (const form of document.querySelectorAll("form[data-draft]")) restoreVersion(form);
  const editing = [...document.querySelectorAll("form.editor")].map((form) => form.dataset.draft);
  const listed = Object.keys(drafts).filter((name) => drafts[name].title && !editing.includes(name));
  for (const note of [...shelf.children]) if (!listed.includes(note.dataset.name)) note.remove();
  for (const name of listed) {
    if (![...shelf.children].some((note) => note.dataset.name === name)) shelf.append(noteFor(name));
  }
}

// A live update shows someone else's change only in the fields that the draft leaves alone. If the change is in
// another field, the form keeps the version that the draft was made from, and the daemon refuses it.
function restoreVersion(form) {
  const { version, originals = {} } = drafts[form.dataset.draft] ?? {};
  const isStale = Object.entries(originals).some(([name, text]) => form.elements[name].defaultValue !== text);
  if (isStale) form.elements.version.value = version;
}

function fill(field, value) {
  if (field.type === "checkbox") field.checked = value;
  else if (field.type === "radio") field.checked ||= field.value === value;
  else if (field.options && ![...field.options].some((option) => option.value === value)) return;
  else if (field.value !== value) field.value = value;
}

function noteFor(name) {
  const { title, address, values } = drafts[name];
  const note = document.getElementById("unsaved").content.firstElementChild.cloneNode(true);
  note.dataset.name = name;
  note.open = !address || address === location.href; // it has no editor to go back to
  note.querySelector("summary").textContent = `Not saved: ${title}`;
  note.querySelector("pre").textContent = Object.values(values).filter((value) => value?.length).join("\n\n");
  Object.assign(note.querySelector("a"), { href: address, hidden: note.open });
  note.querySelector("button").addEventListener("click", () => {
    delete drafts[name];
    store();
    restore();
  });
  return note;
}
