// Makes an element like a newer copy of it, touching only what differs. So focus, scrolling, selected
// text and what was typed survive. Elements are the same if their tag and id are.

export function morph(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
  } else if (!old.isEqualNode(fresh)) {
    copyAttributes(old, fresh);
    morphChildren(old, fresh);
  }
}

// Not `node.id`, which in a form is the field of that name. An option is known by its value, or a list that
// comes in another order would change what is chosen.
const keyOf = (node) => `${node.nodeName}#${node.getAttribute?.(node.nodeName === "OPTION" ? "value" : "id") ?? ""}`;

function copyAttributes(old, fresh) {
  // A date field forgets its half-typed digits when it is touched.
  if (old === document.activeElement && old.type === "date") return;
  // What the reader has unfolded stays open.
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}

function morphChildren(old, fresh) {
  const spare = Map.groupBy(old.childNodes, keyOf);
  const pairs = [...fresh.childNodes].map((child) => [spare.get(keyOf(child))?.shift(), child]);
  const chosen = old.nodeName === "SELECT" && !old.selectedOptions[0]?.defaultSelected && old.selectedOptions[0];
  for (const unwanted of [...spare.values()].flat()) unwanted.remove();
  let position = old.firstChild;
  for (const [kept, child] of pairs) {
    if (kept && kept === position) position = position.nextSibling;
    else old.insertBefore(kept ?? child, position);
    if (kept) morph(kept, child);
  }
  if (chosen) chosen.selected = true; // moving an option can deselect it
}
