// Search, sorting and opening for the table of models. Each model is one <tbody>.
const table = document.querySelector("#models table");

if (table) {
  const models = [...table.tBodies];
  const headers = [...table.tHead.rows[0].cells];
  const texts = models.map((model) => model.textContent.toLowerCase());

  document.querySelector("#models input").addEventListener("input", ({ target }) => {
    const words = target.value.toLowerCase().split(/\s+/).filter(Boolean);
    models.forEach((model, n) => {
      model.hidden = !words.every((word) => texts[n].includes(word));
    });
    const count = models.filter((model) => !model.hidden).length;
    document.querySelector("#matches").textContent = words.length
      ? `${count} of ${models.length}`
      : "";
  });

  headers.forEach((header, column) => {
    const isCount = header.classList.contains("count");
    const cell = (model) => model.rows[0].cells[column];
    const compare = isCount
      ? (a, b) => cell(a).dataset.value - cell(b).dataset.value
      : (a, b) => cell(a).textContent.localeCompare(cell(b).textContent);

    header.addEventListener("click", () => {
      const was = header.getAttribute("aria-sort");
      const ascending = was ? was === "descending" : !isCount;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      table.append(...[...models].sort((a, b) => (ascending ? compare(a, b) : compare(b, a))));
    });
  });

  for (const model of models) {
    const [row, specs] = model.rows;
    row.addEventListener("click", () => {
      specs.hidden = !specs.hidden;
      row.querySelector("button").setAttribute("aria-expanded", !specs.hidden);
    });
  }
}
