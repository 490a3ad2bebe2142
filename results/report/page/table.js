// The table of tests and its heat map. Only one page of rows is ever in the document.
const ROWS_IN_A_PAGE = 50;
const MOST_STRIP_COLUMNS = 1000;

const names = new Intl.Collator("en", { numeric: true });
const byStanding = (a, b) => (a?.standing ?? STANDINGS.length) - (b?.standing ?? STANDINGS.length) || b?.rate - a?.rate || 0;
const COLUMNS = [
  { title: "Test", order: (a, b) => names.compare(a.name, b.name) },
  { title: "Model", order: (a, b) => names.compare(a.verdict, b.verdict) },
  { title: "Result", order: byStanding },
  { title: "Instances", class: "number", order: (a, b) => a.instances - b.instances },
  ...about.gpus.map((title, gpu) => ({ title, class: "heat", order: (a, b) => byStanding(a.onGpu[gpu], b.onGpu[gpu]) })),
];

const view = { column: 2, direction: 1, standing: null, page: 0, sorted: [], shown: [] };

function sortTests() {
  const { order } = COLUMNS[view.column];
  view.sorted = [...tests].sort((a, b) => view.direction * order(a, b));
  for (const [index, heading] of [...byId("tests").tHead.rows[0].cells].entries()) {
    heading.setAttribute("aria-sort", index !== view.column ? "none" : view.direction > 0 ? "ascending" : "descending");
  }
  filterTests();
}

function filterTests() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const hasWords = (test) => {
    test.words ??= `${test.name} ${test.hash} ${test.source}`.toLowerCase();
    return words.every((word) => test.words.includes(word));
  };
  view.shown = view.sorted.filter((test) => (view.standing ?? test.standing) === test.standing && hasWords(test));
  for (const button of byId("filters").children) {
    button.setAttribute("aria-pressed", Number(button.value) === view.standing);
  }
  drawHeatMap();
  showPage(0);
}

function testRow(test) {
  const heatCell = (cell) => (cell
    ? html("td", { class: "heat", style: heatStyle(cell.standing, cell.rate) }, linkTo(test, cellText(cell)))
    : html("td", { class: "heat aside" }, "not run"));
  return html("tr", {},
    html("td", {}, linkTo(test)),
    html("td", { class: "tight" }, test.verdict),
    html("td", { class: "tight" }, swatch(STANDINGS[test.standing].colour), STANDINGS[test.standing].label),
    numberCell(test.instances < 1e6 ? grouped(test.instances) : test.instances.toExponential(1).replace("+", "")),
    about.gpus.map((_, gpu) => heatCell(test.onGpu[gpu])));
}

function showPage(page) {
  view.page = page;
  const [first, end] = [page * ROWS_IN_A_PAGE, Math.min((page + 1) * ROWS_IN_A_PAGE, view.shown.length)];
  byId("tests").tBodies[0].replaceChildren(...view.shown.slice(first, end).map(testRow));
  byId("position").textContent =
    end === 0 ? "No test matches" : `${grouped(first + 1)} to ${grouped(end)} of ${counted(view.shown.length, "test")}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = end === view.shown.length;
}

// Where tests outnumber the columns, a column shows a finding if it has one, and otherwise its first test.
function testAtColumn(gpu, column, columns) {
  const edge = (n) => Math.floor(n * view.shown.length / columns);
  const group = view.shown.slice(edge(column), edge(column + 1));
  const gravest = group.reduce((worst, test) => (byStanding(test.onGpu[gpu], worst.onGpu[gpu]) < 0 ? test : worst));
  return gravest.onGpu[gpu]?.standing < SEEN ? gravest : group[0];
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
    onclick: (event) => pointedAt(event) && showDetail(pointedAt(event)),
  });
  const context = canvas.getContext("2d");
  strip.forEach(({ onGpu: { [gpu]: cell } }, column) => {
    context.fillStyle = cell ? colourOf(cell.standing, cell.rate) : "#fff";
    context.fillRect(column, 0, 1, 1);
  });
  return [html("span", {}, about.gpus[gpu]), canvas];
}

function drawHeatMap() {
  byId("heat-map").hidden = view.shown.length === 0;
  byId("strips").replaceChildren(...about.gpus.flatMap((_, gpu) => heatStrip(gpu)));
}

function setUpTable() {
  const sortBy = (column) => {
    view.direction = view.column === column ? -view.direction : 1;
    view.column = column;
    sortTests();
  };
  byId("tests").tHead.append(html("tr", {}, COLUMNS.map((column, index) =>
    html("th", { class: column.class ?? "" }, html("button", { onclick: () => sortBy(index) }, column.title)))));
  STANDINGS.forEach(({ label, meaning, colour }, standing) => {
    const toggle = () => {
      view.standing = view.standing === standing ? null : standing;
      filterTests();
    };
    if (about.standings[standing] === 0) return;
    byId("filters").append(html("button", { value: standing, title: meaning, onclick: toggle }, swatch(colour),
      `${label} ${grouped(about.standings[standing])}`));
  });
  byId("scale").append(...[1e-8, 1e-6, 1e-4, 1e-2, 1].map((rate) => html("span", { style: heatStyle(SEEN, rate) }, percent(rate))));
  byId("left-out").hidden = tests.length === sum(about.standings);
  byId("left-out").textContent = `The page lists ${grouped(tests.length)} of ${counted(sum(about.standings), "test")}, ` +
    "gravest first. For the rest, raise --most-tests, or write CSV or JSON.";
  byId("search").addEventListener("input", filterTests);
  byId("previous").addEventListener("click", () => showPage(view.page - 1));
  byId("next").addEventListener("click", () => showPage(view.page + 1));
  sortTests();
}

setUpTable();
