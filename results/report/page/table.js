// The table of tests and its heat map. Only one page of rows is ever in the document.
const ROWS_IN_A_PAGE = 50;
const MOST_STRIP_COLUMNS = 1000;

const names = new Intl.Collator("en", { numeric: true });
const byStanding = (a, b) => (a?.standing ?? STANDINGS.length) - (b?.standing ?? STANDINGS.length) || b?.rate - a?.rate || 0;
const COLUMNS = [
  { title: "Test", order: (a, b) => names.compare(a.name, b.name) },
  { title: "Model", class: "optional", order: (a, b) => names.compare(a.verdict, b.verdict) },
  { title: "Result", order: byStanding },
  { title: "Instances", class: "number optional", order: (a, b) => a.instances - b.instances },
  { title: "Gave up", class: "number optional", order: (a, b) => a.gaveUp - b.gaveUp },
  ...about.gpus.map((title, gpu) => ({ title, class: "heat", order: (a, b) => byStanding(a.onGpu[gpu], b.onGpu[gpu]) })),
];

const USUAL_COLUMN = 2;

// What the table was last made from, so that opening a test or turning a page sorts nothing.
const view = { sort: null, search: null, page: null, sorted: [], shown: [] };

// "3" is by the fourth column, and "-3" the reverse.
function orderIn(choices) {
  const [, sign, column] = /^(-?)(\d+)$/.exec(choices.get("sort")) ?? [];
  return COLUMNS[column] ? { column: Number(column), direction: sign ? -1 : 1 } : { column: USUAL_COLUMN, direction: 1 };
}

function sortTests({ column, direction }) {
  view.sorted = [...tests].sort((a, b) => direction * COLUMNS[column].order(a, b));
  for (const [index, heading] of [...byId("tests").tHead.rows[0].cells].entries()) {
    heading.setAttribute("aria-sort", index !== column ? "none" : direction > 0 ? "ascending" : "descending");
  }
}

// The exact name comes first, then names that hold every word, then the rest.
function filterTests(search, label) {
  const sought = search.trim().toLowerCase();
  const words = sought.split(/\s+/).filter(Boolean);
  const hasWords = (text) => words.every((word) => text.includes(word));
  const standing = STANDINGS.findIndex((each) => each.label === label);
  const ranks = [[], [], [], []];
  for (const test of view.sorted) {
    if (standing >= 0 && test.standing !== standing) continue;
    const name = test.name.toLowerCase();
    if (hasWords(name)) {
      ranks[test.name === search.trim() ? 0 : name === sought ? 1 : 2].push(test);
    } else {
      const remarks = (cell) => [cell.remark, hidingText(cell), ...cell.notes, cell.machineCode === "changed" ? MACHINE_CODE.changed : ""];
      test.words ??= [name, test.hash, test.source, ...test.cells.flatMap(remarks)].join(" ").toLowerCase();
      if (hasWords(test.words)) ranks[3].push(test);
    }
  }
  view.shown = ranks.flat();
  for (const button of byId("filters").children) button.setAttribute("aria-pressed", button.value === label);
  drawHeatMap();
}

function showTable(choices) {
  const [search, label, order] = [choices.get("q") ?? "", choices.get("show"), orderIn(choices)];
  const sort = JSON.stringify(order);
  const [isResorted, isRefiltered] = [sort !== view.sort, `${sort} ${label} ${search}` !== view.search];
  if (byId("search").value !== search) byId("search").value = search;
  if (isResorted) sortTests(order);
  if (isRefiltered) filterTests(search, label);
  const lastPage = Math.ceil(view.shown.length / ROWS_IN_A_PAGE);
  const page = Math.max(Math.min(parseInt(choices.get("page")) || 1, lastPage), 1);
  if (isRefiltered || page !== view.page) showPage(page);
  Object.assign(view, { sort, search: `${sort} ${label} ${search}`, page });
}

function countCell(count) {
  return html("td", { class: "number optional" }, count < 1e6 ? grouped(count) : count.toExponential(1).replace("+", ""));
}

function testRow(test) {
  const heatCell = (cell) => (cell
    ? html("td", { class: "heat", style: heatStyle(cell.standing, cell.rate) }, linkTo(test, cellText(cell)))
    : html("td", { class: "heat aside" }, "not run"));
  return html("tr", {},
    html("td", {}, markOf(test.standing), linkTo(test)),
    html("td", { class: "tight optional" }, test.verdict),
    html("td", { class: "tight" }, swatch(colourOf(test.standing)), STANDINGS[test.standing].label),
    countCell(test.instances),
    countCell(test.gaveUp),
    about.gpus.map((_, gpu) => heatCell(test.onGpu[gpu])));
}

function showPage(page) {
  const [first, end] = [(page - 1) * ROWS_IN_A_PAGE, Math.min(page * ROWS_IN_A_PAGE, view.shown.length)];
  byId("tests").tBodies[0].replaceChildren(...view.shown.slice(first, end).map(testRow));
  byId("position").textContent =
    end === 0 ? "No test matches" : `${grouped(first + 1)} to ${grouped(end)} of ${counted(view.shown.length, "test")}`;
  byId("previous").disabled = page === 1;
  byId("next").disabled = end === view.shown.length;
}

// Where tests outnumber the columns, a column shows a finding if it has one, and otherwise its first test.
function testAtColumn(gpu, column, columns) {
  const edge = (n) => Math.floor(n * view.shown.length / columns);
  const group = view.shown.slice(edge(column), edge(column + 1));
  const gravest = group.reduce((worst, test) => (byStanding(test.onGpu[gpu], worst.onGpu[gpu]) < 0 ? test : worst));
  return isTrouble(gravest.onGpu[gpu]?.standing) ? gravest : group[0];
}

function heatStrip(gpu) {
  const columns = Math.min(view.shown.length, MOST_STRIP_COLUMNS);
  const strip = Array.from({ length: columns }, (_, column) => testAtColumn(gpu, column, columns));
  const pointedAt = (event) => strip[Math.min(Math.floor(event.offsetX / event.target.clientWidth * columns), columns - 1)];
  const describe = (test) => `${test.name}: ${test.onGpu[gpu] ? cellText(test.onGpu[gpu]) : "not run"}`;
  const canvas = html("canvas", {
    width: columns, height: 1, role: "img", "aria-label": `Heat map of ${about.gpus[gpu]}`,
    onmousemove: (event) => { byId("pointed").textContent = pointedAt(event) ? describe(pointedAt(event)) : ""; },
    onmouseleave: () => { byId("pointed").textContent = ""; },
    onclick: (event) => pointedAt(event) && choose({ test: pointedAt(event).key }),
  });
  const context = canvas.getContext("2d");
  // A canvas knows nothing of the style sheet's variables.
  const style = getComputedStyle(document.documentElement);
  strip.forEach(({ onGpu: { [gpu]: cell } }, column) => {
    if (!cell) return;
    context.fillStyle = colourOf(cell.standing, cell.rate).replace(/var\((.*?)\)/g, (_, name) => style.getPropertyValue(name));
    context.fillRect(column, 0, 1, 1);
  });
  return [html("span", {}, about.gpus[gpu]), canvas];
}

function drawHeatMap() {
  byId("heat-map").hidden = view.shown.length === 0;
  byId("strips").replaceChildren(...about.gpus.flatMap((_, gpu) => heatStrip(gpu)));
}

function setUpTable() {
  const sortBy = (index) => {
    const { column, direction } = orderIn(chosen());
    choose({ sort: `${column === index && direction > 0 ? "-" : ""}${index}`, page: "" });
  };
  byId("tests").tHead.append(html("tr", {}, COLUMNS.map((column, index) =>
    html("th", { class: column.class ?? "" }, html("button", { onclick: () => sortBy(index) }, column.title)))));
  STANDINGS.forEach(({ label, meaning }, standing) => {
    const toggle = () => choose({ show: chosen().get("show") === label ? "" : label, page: "" });
    if (about.standings[standing] === 0) return;
    byId("filters").append(html("button", { value: label, title: meaning, onclick: toggle }, swatch(colourOf(standing)),
      `${label} ${grouped(about.standings[standing])}`));
  });
  byId("scale").append(...[1e-8, 1e-6, 1e-4, 1e-2, 1].map((rate) => html("span", { style: heatStyle(SEEN, rate) }, percent(rate))));
  byId("left-out").hidden = tests.length === sum(about.standings);
  byId("left-out").textContent = `The page lists ${grouped(tests.length)} of ${counted(sum(about.standings), "test")}, ` +
    "gravest first. For the rest, raise --most-tests, or write CSV or JSON.";
  // One search is one step of the history, however many keys it took.
  byId("search").addEventListener("input", ({ target: { value } }) =>
    choose({ q: value, page: "" }, { replace: value !== "" && chosen().has("q") }));
  byId("previous").addEventListener("click", () => choose({ page: view.page > 2 ? view.page - 1 : "" }));
  byId("next").addEventListener("click", () => choose({ page: view.page + 1 }));
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawHeatMap);
}
