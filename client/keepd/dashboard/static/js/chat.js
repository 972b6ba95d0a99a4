// Reading a past conversation: going to a turn, keeping a passage, and copying the digest.

import { go } from "./navigation.js";
import { toast } from "./toasts.js";

export function handleChat() {
  document.addEventListener("arrived", showTurn);
  document.addEventListener("click", (event) => {
    const [link, button] = ["[data-passage]", "[data-copy]"].map((wanted) => event.target.closest(wanted));
    if (link) keepPassage(event, link);
    if (button) copy(button.dataset);
  });
  showTurn();
}

function showTurn() {
  const turn = document.querySelector("[data-here]");
  if (!turn || turn.querySelector(".editor")) return;
  const chat = turn.parentElement;
  if (chat.scrollHeight > chat.clientHeight) chat.scrollTop = turn.offsetTop;
  else turn.scrollIntoView({ block: "nearest" });
}

async function keepPassage(event, link) {
  const selection = getSelection();
  const passage = link.closest(".message").contains(selection.anchorNode) && selection.toString().trim();
  if (!passage) return;
  event.preventDefault();
  await go(link.href);
  const text = document.querySelector(".turn .editor textarea");
  if (!text || text.value !== text.defaultValue) return; // a draft of it was under way
  text.value = passage;
  text.dispatchEvent(new Event("input", { bubbles: true }));
}

async function copy({ copy: address, otherwise }) {
  try {
    const { text, error } = await (await fetch(address)).json();
    if (error) return toast(error, true);
    await navigator.clipboard.writeText(text);
    toast("Digest copied. Paste it into any agent to go on.");
  } catch {
    await go(otherwise);
    toast("The browser did not allow copying, so the digest is shown instead.", true);
  }
}
