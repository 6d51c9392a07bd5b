// Every page works without this. It adds only what a server cannot render.
const SECONDS = 5;

// A page that could not be made tries again.
if (document.querySelector("[data-retry]")) setTimeout(() => location.reload(), SECONDS * 1000);

// Going back must not show a filter or a search that the page was not made with.
addEventListener("pageshow", () => setTimeout(() => [...document.forms].forEach((f) => f.reset())));

// The pipeline's page follows the events.
const follow = document.querySelector("#follow");
if (follow) {
  const lost = document.querySelector("#lost");
  const live = document.querySelector("#live");
  // What has not changed stays, with any text that is selected in it.
  const renew = (fresh) => {
    const old = [...live.children];
    const parts = [...fresh.children].map((part) => old.find((o) => o.isEqualNode(part)) ?? part);
    const focused = document.activeElement;
    const holder = old.find((part) => part.contains(focused) && !parts.includes(part));
    old.filter((part) => !parts.includes(part)).forEach((part) => part.remove());
    parts.forEach((part, n) => old.includes(part) || live.insertBefore(part, live.children[n]));
    if (!holder) return;
    // The keyboard goes on from the same link, or else from its card.
    const card = parts.find((part) => part.id === holder.id) ?? live;
    const twins = (part) => [...part.querySelectorAll("a")].filter((a) => a.href === focused.href);
    const twin = twins(card)[twins(holder).indexOf(focused)] ?? twins(card)[0];
    if (!twin) card.tabIndex = -1;
    (twin ?? card).focus({ preventScroll: true });
  };
  const update = async () => {
    if (!follow.control.checked || document.hidden) return;
    const text = await fetch(location.pathname + location.search).then((r) => r.text(), () => "");
    const page = new DOMParser().parseFromString(text.slice(text.indexOf("<main")), "text/html");
    const fresh = page.querySelector("#live");
    const cause = page.querySelector("h1")?.textContent ?? "The server does not answer";
    lost.hidden = Boolean(fresh);
    lost.textContent = fresh ? "" : `${cause}, so these figures are old.`;
    if (!fresh) return;
    if (!page.querySelector("#empty")) document.querySelector("#empty")?.remove();
    renew(fresh);
  };
  const wait = () => setTimeout(() => update().finally(wait), SECONDS * 1000);
  follow.hidden = false;
  wait();
}

// The file that `report --html` writes searches and sorts its own table of models.
const find = document.querySelector("#find");
const table = find && document.querySelector("#models table");
if (table) {
  const rows = [...table.tBodies[0].rows];
  const shown = (row) => [...row.cells].filter((cell) => !cell.querySelector("details"));
  const texts = rows.map((row) => shown(row).map((c) => c.textContent).join(" ").toLowerCase());
  const search = () => {
    const words = find.value.toLowerCase().split(/\s+/).filter(Boolean);
    rows.forEach((row, n) => (row.hidden = !words.every((word) => texts[n].includes(word))));
    const count = rows.filter((row) => !row.hidden).length;
    document.body.classList.toggle("searching", words.length > 0);
    document.querySelector("#matches").textContent = words.length
      ? `${count} of ${rows.length} match.`
      : "";
  };
  find.hidden = false;
  find.addEventListener("input", search);
  addEventListener("pageshow", () => setTimeout(search)); // Going back restores the box alone.

  const units = { kB: 1e3, MB: 1e6, GB: 1e9 };
  const amount = (text) => parseFloat(text.replaceAll(",", "")) * (units[text.slice(-2)] ?? 1) || 0;
  const headers = [...table.tHead.rows[0].cells].slice(0, shown(rows[0]).length);
  headers.forEach((header, column) => {
    const isNumber = header.classList.contains("number");
    const text = (row) => row.cells[column].textContent;
    const compare = (a, b) =>
      isNumber ? amount(text(a)) - amount(text(b)) : text(a).localeCompare(text(b));
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    button.addEventListener("click", () => {
      const was = header.getAttribute("aria-sort");
      const ascending = was ? was === "descending" : !isNumber;
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", ascending ? "ascending" : "descending");
      table.tBodies[0].append(...[...rows].sort((a, b) => compare(a, b) * (ascending ? 1 : -1)));
    });
  });
}
