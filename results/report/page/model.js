// The page's data, with names for its fields. Text from the store reaches the page only as text nodes.
const { about, tests } = JSON.parse(document.getElementById("data").textContent);
const lastNight = about.last_night;

// In the order of results::Standing. page.css has the colours.
const STANDINGS = [
  { label: "forbidden", meaning: "An outcome that the model forbids was seen", colour: "--found" },
  { label: "wrong data", meaning: "The kernel counted wrong data, and does not say that it is faulty", colour: "--found" },
  { label: "violated", meaning: "It was expected to hold and to end, and did not", colour: "--found" },
  { label: "failed", meaning: "It hung or faulted", colour: "--failed" },
  { label: "set aside", meaning: "The model forbids an outcome, but fenceline's harness is to blame or it did not show again", colour: "--failed" },
  { label: "no verdict", meaning: "No instance ended, an outcome could not be judged, or an expectation was not tested", colour: "--unjudged" },
  { label: "never ends", meaning: "The model says that it can hang, and every instance gave up", colour: "--endless" },
  { label: "seen", meaning: "The sought outcome is allowed, and was seen", colour: "--seen" },
  { label: "only in tuning", meaning: "The sought outcome showed while tuning, but not in the instances that are counted", colour: "--tuning" },
  { label: "not seen", meaning: "The sought outcome is not ruled out, but was not seen", colour: "--unseen" },
  { label: "clean", meaning: "The sought outcome is forbidden, and was not seen", colour: "--clean" },
  { label: "skipped", meaning: "The device cannot run it", colour: "--paper" },
];
const [FORBIDDEN, WRONG_DATA, VIOLATED, FAILED, SET_ASIDE, UNJUDGED, /* never ends */, SEEN, SEEN_IN_TUNING, UNSEEN, CLEAN] =
  STANDINGS.keys();
const isFinding = (standing) => standing <= VIOLATED;
const isTrouble = (standing) => standing <= UNJUDGED;

// An outcome's values stay text throughout, since a number would round those of 64 bits.
function cellOf([id, gpu, night, standing, device, instances, launches, sought, gaveUp, soughtInTuning, verdict, variables,
                 letters, blame, machineCode, remark, replayOptions, counts, nightsAlike, trend, [notes, repeat, rule]]) {
  const rate = instances > 0 ? sought / instances : 0;
  return { id, gpu, night, standing, device, instances, launches, sought, gaveUp, soughtInTuning, verdict, variables,
           letters, blame, machineCode, remark, replayOptions, counts, nightsAlike, trend, notes: notes ?? [], repeat, rule, rate };
}

for (const test of tests) {
  test.key = `${test.hash}/${test.name}`;
  test.cells = test.cells.map(cellOf);
  test.onGpu = [];
  for (const cell of test.cells) test.onGpu[cell.gpu] = cell;
  test.standing = Math.min(...test.cells.map((cell) => cell.standing));
  test.rate = Math.max(...test.cells.map((cell) => cell.rate));
  test.instances = sum(test.cells.map((cell) => cell.instances));
  test.gaveUp = sum(test.cells.map((cell) => cell.gaveUp));
  test.verdict = test.cells.find((cell) => cell.verdict)?.verdict ?? "";
}
const testsByKey = new Map(tests.map((test) => [test.key, test]));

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

const MACHINE_CODE = {
  kept: "the machine code has the test's accesses, order, fences and dependencies",
  changed: "the machine code is not the test as it was written",
  unread: "the machine code was not read",
};

function hidingText({ rule }) {
  return rule ? `Hidden by the rule ${rule}` : "";
}

function culpritOf(blame) {
  return blame === "unknown" ? "hardware or the assembler" : blame;
}

function cellText(cell) {
  return cell.standing === SEEN ? percent(cell.rate) : STANDINGS[cell.standing].label;
}
