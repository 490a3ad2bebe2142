// What stands above and below the table: the findings, the pipelines and the nights.
const MOST_FINDINGS_LISTED = 100;
const MOST_NIGHTS_LISTED = 30;

function findingRows() {
  return tests.flatMap((test) => test.cells.filter((cell) => cell.standing === FORBIDDEN).map((cell) => ({ test, cell })))
    .sort((a, b) => b.cell.night - a.cell.night).slice(0, MOST_FINDINGS_LISTED).map(({ test, cell }) => {
      const seen = outcomesOf(cell).filter(({ verdict, count }) => verdict === "forbidden" && count > 0);
      return html("tr", {}, html("td", {}, linkTo(test)), html("td", {}, about.gpus[cell.gpu]),
        html("td", { class: "mono" }, seen.slice(0, 3).map(({ text }) => html("div", {}, text))),
        numberCell(`${grouped(sum(seen.map(({ count }) => count)))} of ${grouped(cell.instances)}`),
        html("td", { class: "tight" }, about.nights[cell.night].name), numberCell(grouped(cell.nightsForbidden)));
    });
}

function showFindings() {
  const count = about.standings;
  const judged = count[FORBIDDEN] + count[SEEN] + count[UNSEEN] + count[CLEAN];
  const last = about.nights.at(-1);
  const doubts = [
    count[FAILED] > 0 && `${counted(count[FAILED], "test")} hung or faulted.`,
    count[UNJUDGED] > 0 && `${counted(count[UNJUDGED], "test")} gave no verdict.`,
    last?.shortfall && `Sweep ${last.name} is not whole (${last.shortfall}).`,
  ].filter(Boolean);
  const rows = findingRows();
  const heading = count[FORBIDDEN] > 0 ? `Forbidden outcomes in ${counted(count[FORBIDDEN], "test")}`
    : judged > 0 ? `No forbidden outcome in ${counted(judged, "test")}` : "No test has a verdict";
  filled(byId("findings"), { class: count[FORBIDDEN] > 0 ? "found" : doubts.length > 0 || judged === 0 ? "doubt" : "" }, [
    html("h2", {}, heading),
    rows.length > 0 ? tableOf(["Test", "Device", "Outcome", "Instances#", "Last seen", "Sweeps#"], rows) : null,
    rows.length === MOST_FINDINGS_LISTED ? html("p", { class: "aside" }, "These are the newest; the table has more.") : null,
    doubts.length > 0 ? html("p", {}, doubts.join(" ")) : null,
    count[SEEN] + count[UNSEEN] === 0 ? null : html("p", { class: "aside" },
      `The stress exposed the sought outcome in ${grouped(count[SEEN])} of the ` +
      `${counted(count[SEEN] + count[UNSEEN], "test")} that allow it.`),
  ]);
}

// A generated pipeline's name starts Pipe+SCHEDULE+MAPPING. One with a further way to go wrong would blur the table.
function pipelineGroups() {
  const groups = new Map();
  for (const test of tests) {
    const parts = /^Pipe\+([^+]+)\+([^+]+)\+s\d+\+b\d+\+t[\dx]+(?:\+masked)?(\+predicated)?$/.exec(test.name);
    if (!parts) continue;
    const [, schedule, mapping, predicated] = parts;
    if (!groups.has(schedule)) groups.set(schedule, new Map());
    const [row, column] = [groups.get(schedule), predicated ? "predicated" : mapping];
    row.set(column, [...(row.get(column) ?? []), test]);
  }
  return groups;
}

function pipelineCell(group) {
  if (!group) return html("td", { class: "heat" });
  const gravest = [...group].sort(byStanding)[0];
  const wrong = group.filter((test) => test.standing === SEEN || test.standing === FORBIDDEN).length;
  const text = { [SEEN]: `wrong in ${wrong} of ${group.length}`, [UNSEEN]: "hazard, not seen" }[gravest.standing];
  return html("td", { class: "heat", style: heatStyle(gravest.standing, gravest.rate) },
    linkTo(gravest, text ?? STANDINGS[gravest.standing].label));
}

function showPipelines() {
  const groups = pipelineGroups();
  const mappings = [...new Set([...groups.values()].flatMap((row) => [...row.keys()]))].sort();
  const rows = [...groups.keys()].sort().map((schedule) => html("tr", {}, html("td", { class: "tight" }, schedule),
    mappings.map((mapping) => pipelineCell(groups.get(schedule).get(mapping)))));
  byId("pipelines").hidden = groups.size === 0;
  byId("pipelines").append(html("h2", {}, "Pipelines: schedule against mapping"),
    html("p", { class: "aside" }, "How many kernels read wrong data. Those that end in a hand-off between blocks are left out."),
    tableOf(["Schedule", ...mappings], rows));
}

function nightRow(night) {
  const total = (standing) => sum(night.totals.map(({ standings }) => standings[standing]));
  return html("tr", { class: total(FORBIDDEN) > 0 ? "forbidden" : "" },
    html("td", { title: night.command }, night.name, night.shortfall ? ` (${night.shortfall})` : ""),
    html("td", { class: "tight" }, new Date(1000 * night.started).toLocaleString("sv-SE").slice(0, 16)),
    STANDINGS.map((_, standing) => numberCell(grouped(total(standing)))));
}

function showTrends() {
  const series = about.gpus.map((_, gpu) => ({ gpu, points: [] }));
  about.nights.forEach((night, index) => {
    for (const { gpu, standings } of night.totals) {
      const allowed = standings[SEEN] + standings[UNSEEN];
      if (allowed > 0) series[gpu].points.push([index, standings[SEEN] / allowed]);
    }
  });
  const shares = series.flatMap(({ points }) => points.map(([, share]) => share));
  const low = Math.min(0.9, Math.floor(10 * shares.reduce((a, b) => Math.min(a, b), 1)) / 10);
  const high = Math.max(low + 0.1, Math.ceil(10 * shares.reduce((a, b) => Math.max(a, b), 0)) / 10);
  const axis = { ticks: [low, (low + high) / 2, high], label: percent, place: (share) => (share - low) / (high - low) };
  filled(byId("trends"), {}, [
    html("h2", {}, "Sweeps"),
    series.some(({ points }) => points.length > 1)
      ? nightChart("Of the tests that allow their sought outcome, the share that showed it", series, axis) : null,
    tableOf(["Sweep", "Began", ...STANDINGS.map(({ label }) => `${label}#`)],
      about.nights.slice(-MOST_NIGHTS_LISTED).reverse().map(nightRow)),
    about.nights.length > MOST_NIGHTS_LISTED
      ? html("p", { class: "aside" }, `The last ${MOST_NIGHTS_LISTED}; 'fenceline report' with no -o lists all.`) : null,
  ]);
}

document.title = `${about.store}: fenceline report`;
byId("store").textContent = about.store;
byId("simulated").hidden = !about.simulated;
byId("scope").textContent = `${counted(about.results, "result")} of ${counted(sum(about.standings), "test")} on ` +
  `${counted(about.gpus.length, "device")}, from ${counted(about.nights.length, "sweep")}. Written by fenceline ${about.version}.`;
showFindings();
showPipelines();
showTrends();
