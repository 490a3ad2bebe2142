// One test in full. Its address is #test=HASH/NAME, so that it can be linked to.
const RATE_AXIS = {
  ticks: [0, 1e-6, 1e-4, 1e-2, 1],
  label: percent,
  place: (rate) => (rate === 0 ? 0 : 0.06 + 0.94 * strengthOf(rate)),
};

function addressOf(test) {
  return `#test=${encodeURIComponent(`${test.hash}/${test.name}`)}`;
}

function linkTo(test, text = test.name) {
  return html("a", { href: addressOf(test), onclick: () => showDetail(test) }, text);
}

function replayLine(cell) {
  const command = html("code", {}, about.replay + cell.id);
  const copy = async (event) => {
    getSelection().selectAllChildren(command);
    await navigator.clipboard.writeText(command.textContent);
    event.target.textContent = "Copied";
  };
  return html("div", { class: "command" }, command, navigator.clipboard ? html("button", { onclick: copy }, "Copy") : null);
}

function histogramOf(cell) {
  const rows = outcomesOf(cell).map(({ text, count, verdict, matches }) => {
    const share = count / Math.max(cell.instances, 1);
    const bar = html("div", { class: "bar", style: `width:${count === 0 ? 0 : 3 + 200 * strengthOf(share)}px` });
    return html("tr", { class: `${verdict} ${matches ? "sought" : ""}` },
      html("td", { class: "mono" }, text, matches ? " *" : ""), numberCell(grouped(count)), numberCell(percent(share)),
      html("td", {}, bar), html("td", { class: "tight" }, verdict));
  });
  return tableOf(["Outcome (* meets the condition)", "Instances#", "Share#", "Log scale", "Model"], rows);
}

function resultOf(cell) {
  const ran = cell.standing !== FAILED && cell.standing !== SKIPPED;
  const facts = [`Sweep ${about.nights[cell.night].name}`, about.drivers[cell.device],
                 ran && `${counted(cell.instances, "instance")} in ${grouped(cell.launches)} launches`, cell.remark];
  return [
    html("h3", {}, swatch(colourOf(cell.standing, cell.rate)), `${about.gpus[cell.gpu]}: ${STANDINGS[cell.standing].label}`,
      about.simulated ? " (SIMULATED)" : ""),
    html("p", { class: "aside" }, facts.filter(Boolean).join(" · ")),
    ran ? histogramOf(cell) : null,
    replayLine(cell),
  ];
}

function showDetail(test) {
  const dialog = byId("detail");
  const series = test.cells.map((cell) => ({ gpu: cell.gpu, points: pairsOf(cell.trend) }));
  dialog.replaceChildren(html("div", {},
    html("button", { class: "close", onclick: () => dialog.close() }, "Close"),
    html("h2", { id: "detail-name" }, test.name),
    html("p", { class: "aside" }, `${STANDINGS[test.standing].meaning}. Hash ${test.hash}.`),
    html("pre", {}, test.source),
    test.witness ? [html("h3", {}, "Witness"), html("p", {}, test.witness.headline), witnessGraph(test.witness)] : null,
    [...test.cells].sort((a, b) => a.standing - b.standing).map(resultOf),
    series.some(({ points }) => points.length > 1 && points.some(([, rate]) => rate > 0))
      ? [html("h3", {}, "Trend"), nightChart("Share of instances with the sought outcome", series, RATE_AXIS)] : null));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

function followAddress() {
  if (!location.hash.startsWith("#test=")) return byId("detail").close();
  const test = tests.find((each) => addressOf(each) === location.hash);
  if (test && !byId("detail").open) showDetail(test);
}

byId("detail").addEventListener("close", () => history.replaceState(null, "", location.href.split("#")[0]));
byId("detail").addEventListener("click", (event) => event.target === byId("detail") && byId("detail").close());
addEventListener("hashchange", followAddress);
followAddress();
