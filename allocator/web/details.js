// The panel that describes what the pointer is on. `choose` is called with a link's target.
const MOST_LISTED = 40;

function percent(plan, time) {
  const share = (100 * time) / plan.time;
  return share > 0 && share < 0.1 ? "<0.1%" : `${share.toFixed(1)}%`;
}

function link(text, target, choose) {
  const node = button(text, `Show ${text}`, () => choose(target));
  node.className = "link";
  return node;
}

function describeBuffer(plan, number, choose) {
  const buffer = plan.buffers[number];
  const lines = (kind) => {
    const found = plan.steps.flatMap((step, n) => (step[kind]?.includes(number) ? [n + 1] : []));
    return found.length ? `line${found.length > 1 ? "s" : ""} ${found.join(", ")}` : "";
  };
  const symbol = buffer.label && buffer.label !== buffer.id ? ` (${buffer.label})` : "";
  const stop = ([line, event]) =>
    element("li", "", link(`line ${line}`, { step: line - 1 }, choose), `: ${event}`);
  return [
    element("h2", "", buffer.id + symbol),
    element("p", "", buffer.meaning),
    factTable([
      ["format", buffer.format],
      ["size", bytes(buffer.size)],
      ["offset", `${grouped(buffer.offset)} (0x${buffer.offset.toString(16)})`],
      ["memory", buffer.memory],
      ["address", buffer.address],
      ["secrecy", buffer.secret ? "secret" : plan.secrets ? "public" : "not marked secret"],
      ["source", buffer.source],
      ["alive", buffer.alive],
      ["takes over", buffer.renames],
      ["written", lines("writes")],
      ["read", lines("reads")],
      ["touched", lines("touches")],
    ]),
    ...(buffer.routes ?? []).flatMap(([heading, stops]) => [
      element("h3", "", heading),
      element("ol", "", ...stops.map(stop)),
    ]),
  ];
}

// `alive` maps the number of a buffer to the bytes of it that are alive.
function describeAlive(plan, alive, total, choose) {
  const sorted = [...alive].sort((a, b) => b[1] - a[1]);
  const row = ([number, size]) => [
    link(plan.buffers[number].id, { buffer: number }, choose),
    bytes(size),
  ];
  const table = factTable(sorted.slice(0, MOST_LISTED).map(row));
  table.classList.add("sizes");
  const rest = sorted.length - MOST_LISTED;
  return [
    element("h3", "", `Alive: ${bytes(total)}`),
    table,
    element("p", "", rest > 0 && `and ${grouped(rest)} more`),
  ];
}

function describeStep(plan, number, alive) {
  const step = plan.steps[number];
  const last = plan.loops.find(([first]) => first === number)?.[1] ?? number;
  const time = plan.steps.slice(number, last + 1).reduce((sum, each) => sum + (each.time ?? 0), 0);
  const share = `${percent(plan, time)}${last > number ? " in the whole loop" : ""}`;
  return [
    element("h2", "", `Line ${number + 1}`),
    element("p", "", step.text),
    factTable([
      ["time", plan.time > 0 && `${share}: ${grouped(time)} ${plan.unit}`],
      ["if it fails", step.retries && "the retry loop starts again"],
      ["source", step.source],
    ]),
    ...alive,
    ...(step.code ? [element("h3", "", "C"), element("pre", "", step.code)] : []),
  ];
}

function describePage(plan) {
  const swatch = (secret) => {
    const node = element("span", "swatch");
    node.style.background = plan.fills[secret];
    return node;
  };
  return [
    element(
      "p",
      "",
      `Point at a variable or a ${plan.steps.length ? "line" : "moment"}.`,
      " Click to keep it chosen, and press Esc to let go.",
    ),
    element(
      "p",
      "",
      "Scroll over the map to zoom (with Shift, memory only), and drag, or scroll beside it, to move.",
      " Double-click a box to zoom to it.",
    ),
    factTable([
      [swatch(1), plan.secrets && "secret"],
      [swatch(0), plan.secrets && "public"],
      ["R/W", plan.steps.length > 0 && "a line reads or writes the chosen variable"],
      ["%", plan.time > 0 && `a line's share of ${grouped(plan.time)} ${plan.unit}`],
      ...plan.symbols,
    ]),
  ];
}
