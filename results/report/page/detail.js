// One test in full.
const RATE_AXIS = {
  ticks: [0, 1e-6, 1e-4, 1e-2, 1],
  label: percent,
  place: (rate) => (rate === 0 ? 0 : 0.06 + 0.94 * strengthOf(rate)),
};

function replayLine(cell) {
  const command = html("code", {}, about.replay + cell.id + cell.replayOptions);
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
      html("td", { class: "mono" }, verdict === "forbidden" && count > 0 ? markOf(cell.standing) : null, text, matches ? " *" : ""), numberCell(grouped(count)), numberCell(percent(share)),
      html("td", { class: "optional" }, bar), html("td", { class: "tight" }, verdict));
  });
  return tableOf(["Outcome (* meets the condition)", "Instances#", "Share#", "Log scale", "Model"], rows, "histogram");
}

function resultOf(cell) {
  const facts = [
    `Sweep ${about.nights[cell.night].name}`, about.drivers[cell.device],
    cell.launches > 0 && `${counted(cell.instances, "instance")} in ${grouped(cell.launches)} launch${cell.launches === 1 ? "" : "es"}`,
    cell.gaveUp > 0 && `${grouped(cell.gaveUp)} more gave up at the bound of a spin, and are not counted`,
    cell.soughtInTuning > 0 && `the sought outcome showed ${counted(cell.soughtInTuning, "time")} while tuning`,
    cell.repeat && `${grouped(cell.repeat.forbidden)} of ${counted(cell.repeat.instances, "instance")} were forbidden in a repeat`,
    MACHINE_CODE[cell.machineCode],
  ];
  return [
    html("h3", {}, swatch(colourOf(cell.standing, cell.rate)), `${about.gpus[cell.gpu]}: ${STANDINGS[cell.standing].label}`,
      about.simulated ? " (SIMULATED)" : ""),
    html("p", { class: "aside" }, facts.filter(Boolean).join(" · ")),
    cell.remark ? html("p", {}, cell.remark) : null,
    cell.rule ? html("p", {}, `${hidingText(cell)}: ${about.sightings.rules.find(({ rule }) => rule === cell.rule)?.meaning}`) : null,
    cell.notes.map((note) => html("p", { class: "aside" }, `Note: ${note}`)),
    cell.instances > 0 ? histogramOf(cell) : null,
    replayLine(cell),
  ];
}

function detailOf(test) {
  const series = test.cells.map((cell) => ({ gpu: cell.gpu, points: pairsOf(cell.trend) }));
  return html("div", { "data-test": test.key },
    html("button", { class: "close", onclick: closeDetail }, "Close"),
    html("h2", { id: "detail-name" }, markOf(test.standing), test.name),
    html("p", { class: "aside" }, `${STANDINGS[test.standing].meaning}. Hash ${test.hash}.`),
    test.hazards.map(({ kind, repair }) => html("p", {}, html("b", {}, kind), `: ${repair || about.hazard_kinds[kind]}`)),
    html("pre", {}, test.source),
    test.witness ? [html("h3", {}, "Witness"), html("p", {}, test.witness.headline), witnessGraph(test.witness)] : null,
    [...test.cells].sort((a, b) => a.standing - b.standing).map(resultOf),
    series.some(({ points }) => points.length > 1 && points.some(([, rate]) => rate > 0))
      ? [html("h3", {}, "Trend"), nightChart("Share of instances with the sought outcome", series, RATE_AXIS)] : null);
}

// With no test, it closes.
function showDetail(test) {
  const dialog = byId("detail");
  if (!test) return dialog.close();
  if (dialog.open && dialog.firstChild.dataset.test === test.key) return;
  dialog.replaceChildren(detailOf(test));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

function closeDetail() {
  choose({ test: "" });
}

// Escape closes it without asking. The event comes late, and so may find it open again.
byId("detail").addEventListener("close", () => byId("detail").open || closeDetail());
byId("detail").addEventListener("click", (event) => event.target === byId("detail") && closeDetail());
