"use strict";

for (const chooser of document.querySelectorAll(".chooser")) {
  const menus = [...chooser.querySelectorAll("select")];
  const rows = [...chooser.querySelectorAll("tbody tr")];
  const show = () => {
    const tag = menus.map((menu) => menu.value).join(" ");
    for (const row of rows) row.hidden = row.dataset.tag !== tag;
  };
  chooser.addEventListener("change", show);
  addEventListener("pageshow", show); // a browser may restore an earlier choice
}

// Say so wherever a table is wider than its box.
const widths = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    const box = target.closest(".scroll");
    box.previousElementSibling.hidden = box.scrollWidth <= box.clientWidth + 1;
  }
});
for (const part of document.querySelectorAll(".scroll, .scroll table")) widths.observe(part);

// A cell as a list of texts and numbers in turn, so that "d=128" sorts before "d=1,000,000".
// It is null for a cell that has no value.
function sortKey(cell) {
  const order = cell.dataset.order;
  if (order === "nan" || !cell.textContent) return null;
  if (order !== undefined) return ["", Number(order.replace("inf", "Infinity"))];
  const parts = cell.textContent.split(/(\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?)/);
  return parts.map((part, place) => (place % 2 ? Number(part.replaceAll(",", "")) : part));
}

function compare(a, b, direction) {
  if (a === null || b === null) return (a === null) - (b === null); // always last
  for (let place = 0; place < Math.min(a.length, b.length); place++) {
    const [x, y] = [a[place], b[place]];
    const order = place % 2 ? (x > y) - (x < y) : x.localeCompare(y, "en");
    if (order) return direction * order;
  }
  return direction * (a.length - b.length);
}

for (const head of document.querySelectorAll("thead th")) {
  head.addEventListener("click", () => {
    const direction = head.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of head.parentElement.cells) other.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    const body = head.closest("table").tBodies[0];
    const keyed = [...body.rows].map((row) => [sortKey(row.cells[head.cellIndex]), row]);
    keyed.sort((a, b) => compare(a[0], b[0], direction));
    for (const [, row] of keyed) body.append(row);
  });
}
