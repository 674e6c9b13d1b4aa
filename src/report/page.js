for (const title of document.querySelectorAll("th")) {
  title.addEventListener("click", () => {
    const sign = title.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of title.parentNode.children) other.removeAttribute("aria-sort");
    title.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const body = title.closest("table").tBodies[0];
    const cell = (row) => row.cells[title.cellIndex];
    const value = (row) => Number(cell(row).dataset.value ?? Number.MAX_VALUE);
    const compare = title.classList.contains("number")
      ? (a, b) => value(a) - value(b)
      : (a, b) => cell(a).textContent.localeCompare(cell(b).textContent, undefined, { numeric: true });
    for (const row of [...body.rows].sort((a, b) => sign * compare(a, b))) body.append(row);
  });
}
