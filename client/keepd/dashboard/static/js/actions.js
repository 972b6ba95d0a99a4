// Forms that change something: confirm if they ask for it, send as JSON, and say what happened.

import { draftOf, dropDraft, giveBack, noteDraft, rebaseDraft } from "./drafts.js";
import { go, undisturbed } from "./navigation.js";
import { toast } from "./toasts.js";

const underWay = new Set();
let queue = Promise.resolve();

export function handleActions() {
  // The second click of a double click would land on the next item's button.
  document.addEventListener("click", (event) => {
    if (event.detail > 1 && event.target.closest("form[method=post] button")) event.preventDefault();
  });
  document.addEventListener("submit", async (event) => {
    const form = event.target;
    if (form.getAttribute("method") !== "post") return;
    event.preventDefault();
    if (underWay.has(form) || hasUnsavedItem(form)) return;
    // Read now: while the question is open, a live update may change the form.
    const { confirm, subject, verb, then } = form.dataset;
    const action = { form, then, address: form.getAttribute("action"), fields: fieldsOf(form, event.submitter) };
    if (confirm && !(await confirmed(confirm, subject, verb))) return;
    // Such a field is emptied at once, since the next text may be typed before the answer comes.
    action.taken = form.querySelector("[data-taken]");
    if (action.taken) {
      action.taken.value = "";
      noteDraft(action.taken);
    } else {
      underWay.add(form);
    }
    queue = queue.then(() => undisturbed(() => carryOut(action))).finally(() => underWay.delete(form));
  });
}

async function carryOut({ form, then, address, fields, taken }) {
  const view = location.pathname;
  // What was typed into an editor while it is being saved would be lost when it closes.
  const locked = form.matches(".editor") ? [...form.querySelectorAll("input, textarea")] : [];
  for (const field of locked) field.readOnly = true;
  const done = await send(address, JSON.stringify(fields));
  for (const field of locked) field.readOnly = false;
  const succeeded = !done.problems.length;
  if (taken && !succeeded) giveBack(taken, fields[taken.name]);
  if (!taken && succeeded) dropDraft(form);
  if (!succeeded && !done.unanswered && document.getElementById("changed")) rebaseDraft(form);
  const onward = succeeded && location.pathname === view && (done.address || then);
  if (!done.unanswered) await go(onward || location.href, { replace: true });
  // Last, so that whoever acts on a message finds the page that it speaks of.
  if (done.message) toast(done.message);
  for (const problem of [...done.problems, ...(done.notes ?? [])]) toast(problem, true);
}

const itemsOf = (form) => [...form.querySelectorAll("[data-many]:is(:checked, [type=hidden])")];

function hasUnsavedItem(form) {
  const unsaved = itemsOf(form).map((item) => draftOf(item.dataset.of)).find((draft) => draft?.title);
  if (unsaved) toast(`Nothing was decided. First save or discard your edit of “${unsaved.title}”.`, true);
  return Boolean(unsaved);
}

function fieldsOf(form, submitter) {
  const fields = Object.fromEntries(new FormData(form, submitter));
  if (!form.querySelector("[data-many]")) return fields;
  const items = itemsOf(form);
  const drafts = form.dataset.draft ? [] : items.map((item) => [item.value, draftOf(item.dataset.of)?.values]);
  return { ...fields, items: items.map((item) => item.value), drafts: Object.fromEntries(drafts) };
}

async function send(address, body) {
  try {
    const response = await fetch(address, { method: "POST", headers: { "Content-Type": "application/json" }, body });
    const answer = await response.json();
    return response.ok ? answer : { unanswered: response.status === 503, problems: [answer.error] };
  } catch {
    return { unanswered: true, problems: ["The dashboard did not answer, so this may not have been done."] };
  }
}

function confirmed(question, subject, verb = "Delete") {
  const dialog = document.getElementById("confirm");
  document.getElementById("confirm-question").textContent = question;
  document.getElementById("confirm-subject").textContent = subject;
  document.getElementById("confirm-yes").textContent = verb;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((answer) => {
    dialog.addEventListener("close", () => answer(dialog.returnValue === "yes"), { once: true });
  });
}
