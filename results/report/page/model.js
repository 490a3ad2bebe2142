// The page's data, with names for its fields. Text from the store reaches the page only as text nodes.
const { about, tests } = JSON.parse(document.getElementById("data").textContent);

// In the order of results::Standing.
const STANDINGS = [
  { label: "forbidden", meaning: "An outcome that the model forbids was seen", colour: "#c0262d" },
  { label: "failed", meaning: "It hung or faulted", colour: "#e08a00" },
  { label: "no verdict", meaning: "No instance ended, or an outcome could not be judged", colour: "#e8cf5a" },
  { label: "seen", meaning: "The sought outcome is allowed, and was seen", colour: "#3c7cc4" },
  { label: "not seen", meaning: "The sought outcome is not ruled out, but was not seen", colour: "#eef1f5" },
  { label: "clean", meaning: "The sought outcome is forbidden, and was not seen", colour: "#d5ecdc" },
  { label: "skipped", meaning: "The device cannot run it", colour: "#ffffff" },
];
const [FORBIDDEN, FAILED, UNJUDGED, SEEN, UNSEEN, CLEAN, SKIPPED] = STANDINGS.keys();

function cellOf([id, gpu, night, standing, device, instances, launches, sought, verdict, variables, letters, remark,
                 counts, nightsForbidden, trend]) {
  const rate = instances > 0 ? sought / instances : 0;
  return { id, gpu, night, standing, device, instances, launches, sought, verdict, variables, letters, remark, counts,
           nightsForbidden, trend, rate };
}

tests.forEach((test, index) => {
  test.index = index;
  test.cells = test.cells.map(cellOf);
  test.onGpu = [];
  for (const cell of test.cells) test.onGpu[cell.gpu] = cell;
  test.standing = Math.min(...test.cells.map((cell) => cell.standing));
  test.rate = Math.max(...test.cells.map((cell) => cell.rate));
  test.instances = sum(test.cells.map((cell) => cell.instances));
  test.verdict = test.cells.find((cell) => cell.verdict)?.verdict ?? "";
});

function sum(numbers) {
  return numbers.reduce((total, number) => total + number, 0);
}

function pairsOf(flat) {
  return Array.from({ length: flat.length / 2 }, (_, i) => [flat[2 * i], flat[2 * i + 1]]);
}

function outcomesOf(cell) {
  const names = cell.variables ? cell.variables.split(",") : [];
  return pairsOf(cell.counts).map(([values, count], i) => {
    const letter = cell.letters[i];
    const numbers = values.split(",");
    return {
      text: names.map((name, n) => `${name}=${numbers[n]}`).join(" ") || "(nothing observed)",
      count,
      verdict: { a: "allowed", f: "forbidden", u: "unknown" }[letter.toLowerCase()],
      matches: letter !== letter.toLowerCase(),
    };
  });
}

function grouped(number) {
  return number.toLocaleString("en-US");
}

function counted(number, noun) {
  return `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
}

function percent(share) {
  if (share === 0) return "0";
  if (share < 1 && share >= 0.9995) return ">99.9%";
  return share >= 1e-5 ? `${Number((100 * share).toPrecision(3))}%` : `${(100 * share).toExponential(1).replace(".0", "")}%`;
}

function cellText(cell) {
  if (cell.standing !== SEEN) return STANDINGS[cell.standing].label;
  return cell.sought > 0 ? percent(cell.rate) : "in tuning";
}
