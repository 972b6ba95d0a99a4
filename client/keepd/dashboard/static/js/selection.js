// A batch: its "Select all" box and its buttons follow the boxes of its rows.

export function handleSelection() {
  document.addEventListener("change", ({ target }) => {
    if (target.matches("[data-select-all]")) for (const box of boxesOf(target.form)) box.checked = target.checked;
    update();
  });
  document.addEventListener("shown", update);
  update();
}

const boxesOf = (form) => [...form.querySelectorAll("[data-many]")];

function update() {
  const all = document.querySelector("[data-select-all]");
  if (!all) return;
  const ticked = boxesOf(all.form).map((box) => box.checked);
  all.checked = ticked.includes(true) && !ticked.includes(false);
  all.indeterminate = ticked.includes(true) && ticked.includes(false);
  for (const button of all.form.querySelectorAll("button")) button.disabled = !ticked.includes(true);
}
