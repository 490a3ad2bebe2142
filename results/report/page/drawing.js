// Elements, colours and charts.
const SERIES_COLOURS = ["#1d5fae", "#d9730d", "#1d7044", "#8a46b5", "#0f8b99", "#b03a72", "#7a6a1f", "#5b6675"];
const DECADES = 8; // of rate that the colours and the bars span

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter((child) => child !== null));
  return node;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function byId(id) {
  return document.getElementById(id);
}

// A heading that ends in "#" stands over numbers.
function tableOf(headings, rows) {
  const heading = (text) => html("th", text.endsWith("#") ? { class: "number" } : {}, text.replace(/#$/, ""));
  return html("div", { class: "wide" },
    html("table", {}, html("thead", {}, html("tr", {}, headings.map(heading))), html("tbody", {}, rows)));
}

function numberCell(text) {
  return html("td", { class: "number" }, text);
}

function swatch(colour) {
  return html("span", { class: "swatch", style: `background:${colour}` });
}

// From 0, for the rarest, to 1.
function strengthOf(rate) {
  return Math.max(0, 1 + Math.log10(rate) / DECADES);
}

function shadeOf(strength) {
  return `hsl(212 62% ${Math.round(86 - 58 * strength)}%)`;
}

function colourOf(standing, rate) {
  return standing === SEEN ? shadeOf(strengthOf(rate)) : STANDINGS[standing].colour;
}

function heatStyle(standing, rate) {
  const isDark = standing === FORBIDDEN || (standing === SEEN && strengthOf(rate) > 0.6);
  return `background:${colourOf(standing, rate)};color:${isDark ? "#fff" : "var(--ink)"}`;
}

// Each series is a GPU and its points, [night, value]. `axis` has `ticks`, `label(value)` and `place(value)`, from 0 to 1.
function nightChart(title, series, axis) {
  const [width, height, left, right, top, bottom] = [1000, 200, 70, 50, 12, 28];
  const nights = [...new Set(series.flatMap((each) => each.points.map(([night]) => night)))].sort((a, b) => a - b);
  const places = new Map(nights.map((night, i) => [night, i / Math.max(nights.length - 1, 1)]));
  const x = (night) => left + (width - left - right) * places.get(night);
  const y = (value) => height - bottom - (height - top - bottom) * axis.place(value);
  const colour = (gpu) => SERIES_COLOURS[gpu % SERIES_COLOURS.length];
  const grid = axis.ticks.map((tick) => [
    svg("line", { x1: left, x2: width - right, y1: y(tick), y2: y(tick), stroke: "#e4e8ed" }),
    svg("text", { x: left - 8, y: y(tick) + 4, "text-anchor": "end" }, axis.label(tick)),
  ]);
  const names = nights.filter((_, i) => i % Math.ceil(nights.length / 8) === 0).map((night) =>
    svg("text", { x: x(night), y: height - 6, "text-anchor": "middle" }, about.nights[night].name.slice(0, 16)));
  const lines = series.map(({ gpu, points }) => [
    svg("polyline", { points: points.map(([night, value]) => `${x(night)},${y(value)}`).join(" "), fill: "none",
                      stroke: colour(gpu), "stroke-width": 1.5 }),
    points.slice(-100).map(([night, value]) => svg("circle", { cx: x(night), cy: y(value), r: 3, fill: colour(gpu) },
      svg("title", {}, `${about.gpus[gpu]}, ${about.nights[night].name}: ${axis.label(value)}`))),
  ]);
  return html("figure", {}, html("figcaption", {}, title),
    svg("svg", { class: "chart", viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title }, grid, names, lines),
    html("div", { class: "series" }, series.map(({ gpu }) => html("span", {}, swatch(colour(gpu)), about.gpus[gpu]))));
}
