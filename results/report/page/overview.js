// What stands below the table: what showed, the skipped tests and the nights. It ends by drawing the whole page.
const MOST_NIGHTS_LISTED = 30;

function showSightings() {
  const { seen, open, rules } = about.sightings;
  const row = (title, meaning, counts) => html("tr", {}, html("td", { class: "tight" }, title), html("td", {}, meaning),
    counts.map((count) => numberCell(grouped(count))));
  byId("sightings").hidden = about.simulated || sum([...seen, ...open]) + rules.length === 0;
  filled(byId("sightings"), {}, [
    html("h2", {}, "Tests that allow their sought outcome"),
    tableOf(["It is", "Since", ...about.gpus.map((gpu) => `${gpu}#`)], [
      row(linkToTable({ show: STANDINGS[SEEN].label }, "seen"), "it showed, if only while tuning", seen),
      ...rules.map(({ rule, meaning, counts }) => row(linkToTable({ q: hidingText({ rule }) }, `hidden: ${rule}`), meaning, counts)),
      row("open", "it did not show, and no rule says why", open),
    ], "stacks"),
  ]);
}

function showSkipped() {
  const { count, listed } = about.skipped;
  const rows = listed.map(({ reason, count, examples }) => html("tr", {}, html("td", {}, reason),
    numberCell(linkToTable({ q: reason }, grouped(count))),
    html("td", {}, examples.map((example, i) => [i > 0 ? ", " : "", linkToRecord(example)]), count > examples.length ? ", …" : "")));
  byId("skipped").hidden = count === 0;
  filled(byId("skipped"), {}, [
    html("h2", {}, "Why tests were skipped"),
    tableOf(["Reason", "Tests#", "Such as"], rows, "stacks"),
    count > listed.length ? html("p", { class: "aside" }, `The commonest of ${grouped(count)} reasons; CSV and JSON have all.`) : null,
  ]);
}

function nightTotal(night, standing) {
  return sum(night.totals.map(({ standings }) => standings[standing]));
}

function nightRow(night, standings) {
  const gravest = standings.find((standing) => nightTotal(night, standing) > 0);
  return html("tr", {},
    html("td", { title: night.command }, markOf(night.shortfall ? Math.min(gravest ?? UNJUDGED, UNJUDGED) : gravest),
      html("span", { class: "tight" }, night.name), night.shortfall ? ` (${night.shortfall})` : ""),
    html("td", { class: "tight" }, new Date(1000 * night.started).toLocaleString("sv-SE").slice(0, 16)),
    standings.map((standing) => numberCell(grouped(nightTotal(night, standing)))));
}

function showTrends() {
  const series = about.gpus.map((_, gpu) => ({ gpu, points: [] }));
  about.nights.forEach((night, index) => {
    for (const { gpu, standings } of night.totals) {
      const exposed = standings[SEEN] + standings[SEEN_IN_TUNING];
      if (exposed + standings[UNSEEN] > 0) series[gpu].points.push([index, exposed / (exposed + standings[UNSEEN])]);
    }
  });
  const shares = series.flatMap(({ points }) => points.map(([, share]) => share));
  const low = Math.min(0.9, Math.floor(10 * shares.reduce((a, b) => Math.min(a, b), 1)) / 10);
  const high = Math.max(low + 0.1, Math.ceil(10 * shares.reduce((a, b) => Math.max(a, b), 0)) / 10);
  const axis = { ticks: [low, (low + high) / 2, high], label: percent, place: (share) => (share - low) / (high - low) };
  const nights = about.nights.slice(-MOST_NIGHTS_LISTED).reverse();
  const columns = [...STANDINGS.keys()].filter((standing) => standing === FORBIDDEN || nights.some((night) => nightTotal(night, standing) > 0));
  filled(byId("trends"), {}, [
    html("h2", {}, "Sweeps"),
    series.some(({ points }) => points.length > 1)
      ? nightChart("Of the tests that allow their sought outcome, the share that showed it", series, axis) : null,
    tableOf(["Sweep", "Began", ...columns.map((standing) => `${STANDINGS[standing].label}#`)],
      nights.map((night) => nightRow(night, columns))),
    about.nights.length > MOST_NIGHTS_LISTED
      ? html("p", { class: "aside" }, `The last ${MOST_NIGHTS_LISTED}; 'fenceline report' with no -o lists all.`) : null,
  ]);
}

document.title = `${about.store}: fenceline report`;
byId("store").textContent = about.store;
byId("simulated").hidden = !about.simulated;
byId("scope").textContent = `${counted(about.results, "result")} of ${counted(sum(about.standings), "test")} on ` +
  `${counted(about.gpus.length, "device")}, from ${counted(about.nights.length, "sweep")}. ` +
  (about.replaced > 0 ? `Not listed: ${counted(about.replaced, "earlier version")} of edited tests. ` : "") +
  `Written by fenceline ${about.version}.`;
showHeadline();
showChanges();
showFindings();
setUpTable();
showSightings();
showPipelines();
showSkipped();
showTrends();
addEventListener("hashchange", followAddress);
followAddress();
