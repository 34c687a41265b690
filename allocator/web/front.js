// A trade-off: a chart on logarithmic axes, what each point changes, and the point's plan below.
const CHART_MARGIN = { left: 62, right: 14, top: 10, bottom: 36 };

async function showFront(parent, front) {
  const packed = Uint8Array.from(atob(front.plans), (character) => character.charCodeAt(0));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  parent.append(new FrontViewer(front, await new Response(stream).json()).node);
}

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function logScale(values, from, to) {
  const [low, high] = [Math.min(...values) / 1.12, Math.max(...values) * 1.12];
  const scale = (value) => from + ((to - from) * Math.log(value / low)) / Math.log(high / low);
  return Object.assign(scale, { holds: (value) => low <= value && value <= high });
}

class FrontViewer {
  constructor(front, plans) {
    Object.assign(this, { front, plans, chosen: front.chosen });
    this.chart = element("div", "chart");
    this.changes = element("aside", "details changes");
    this.holder = element("div", "holder");
    this.slider = Object.assign(element("input"), { type: "range", max: front.points.length - 1 });
    this.slider.setAttribute("aria-label", "Choose a point");
    this.slider.addEventListener("input", () => this.choose(this.slider.valueAsNumber));
    const hint = element(
      "span",
      "summary",
      "Point at the front to see a plan, and click to keep it.",
    );
    const header = element("header", "", element("h1", "", front.title), hint, this.slider);
    this.node = element("div", "front", header, this.chart, this.changes, this.holder);
    this.chart.addEventListener("pointermove", (event) => this.show(this.pointAt(event)));
    this.chart.addEventListener("pointerleave", () => this.show(this.chosen));
    this.chart.addEventListener("click", (event) => this.choose(this.pointAt(event)));
    new ResizeObserver(() => this.draw()).observe(this.chart);
  }

  // The nearest point, if the pointer is near the front at all.
  pointAt(event) {
    const frame = this.chart.getBoundingClientRect();
    const [x, y] = [event.clientX - frame.left, event.clientY - frame.top];
    const distances = this.places.map((place) => Math.hypot(place[0] - x, place[1] - y));
    const least = Math.min(...distances);
    return least < 20 ? distances.indexOf(least) : this.chosen;
  }

  draw() {
    const { points, marks } = this.front;
    const [width, height] = [this.chart.clientWidth, this.chart.clientHeight];
    const { left, top } = CHART_MARGIN;
    const [right, bottom] = [width - CHART_MARGIN.right, height - CHART_MARGIN.bottom];
    const all = [...points, ...marks];
    const x = logScale(
      all.map((each) => Math.max(each.memory, 1)),
      left,
      right,
    );
    const y = logScale(
      all.map((each) => Math.max(each.time, 1)),
      bottom,
      top,
    );
    const place = (each) => [x(Math.max(each.memory, 1)), y(Math.max(each.time, 1))];
    this.places = points.map(place);
    const steps = this.places.map(([across, down], n) =>
      n ? `H${across}V${down}` : `M${across} ${down}`,
    );
    this.ring = shape("circle", { class: "ring", r: 7 });
    this.chart.replaceChildren(
      shape(
        "svg",
        { width, height },
        ...this.axes(x, y, { left, top, right, bottom }),
        shape("path", { class: "steps", d: `${steps.join("")}H${right}` }),
        ...this.places.map(([cx, cy], n) =>
          shape("circle", { class: "point", cx, cy, r: 2.5, "data-point": n }),
        ),
        ...this.marks(place, right),
        this.ring,
      ),
    );
    this.shown = null;
    this.choose(this.chosen);
  }

  axes(x, y, { left, top, right, bottom }) {
    const text = (words, attributes) =>
      shape("text", { "text-anchor": "middle", ...attributes }, words);
    const powers = (base) => Array.from({ length: 48 }, (_, n) => base ** n);
    const rounds = (steps) =>
      powers(10)
        .flatMap((power) => steps.map((step) => step * power))
        .filter(y.holds);
    const times =
      [[1, 1.5, 2, 3, 4, 5, 7], [1, 2, 5], [1]].map(rounds).find((ticks) => ticks.length < 9) ?? [];
    return [
      ...powers(2)
        .filter(x.holds)
        .flatMap((size) => [
          shape("path", { class: "grid", d: `M${x(size)} ${top}V${bottom}` }),
          text(size < 1024 ? `${size} B` : `${size / 1024} KiB`, { x: x(size), y: bottom + 13 }),
        ]),
      ...times.flatMap((time) => [
        shape("path", { class: "grid", d: `M${left} ${y(time)}H${right}` }),
        text(time.toLocaleString("en-US", { notation: "compact" }), {
          x: left - 5,
          y: y(time) + 3,
          "text-anchor": "end",
        }),
      ]),
      text(this.front.axes[0], { x: (left + right) / 2, y: bottom + 29 }),
      text(this.front.axes[1], { transform: `translate(14 ${(top + bottom) / 2}) rotate(-90)` }),
    ];
  }

  // Each name goes to the nearest free line above its mark, with a leader.
  marks(place, right) {
    const taken = this.front.marks
      .map(place)
      .map(([x, y]) => ({ left: x - 4, top: y - 4, width: 8, height: 8 }));
    return this.front.marks.map((mark) => {
      const [x, y] = place(mark);
      const width = 6 * mark.name.length;
      const spot = {
        left: x + 8 + width < right ? x + 8 : x - 8 - width,
        top: y - 14,
        width,
        height: 11,
      };
      while (taken.some((other) => overlap(spot, other))) spot.top -= 4;
      taken.push(spot);
      const [end, anchor] = spot.left > x ? [spot.left, "start"] : [spot.left + width, "end"];
      return shape(
        "g",
        { class: mark.filled ? "mark filled" : "mark" },
        shape("title", {}, `${mark.name}: ${bytes(mark.memory)}, ${grouped(mark.time)}`),
        shape("path", { d: `M${x} ${y}L${end} ${spot.top + 7}` }),
        shape("rect", { x: x - 3, y: y - 3, width: 6, height: 6 }),
        shape("text", { x: end, y: spot.top + 9, "text-anchor": anchor }, mark.name),
      );
    });
  }

  choose(number) {
    this.slider.value = this.chosen = number;
    this.show(number);
  }

  show(number) {
    if (number === this.shown) return;
    this.shown = number;
    this.ring.setAttribute("cx", this.places[number][0]);
    this.ring.setAttribute("cy", this.places[number][1]);
    const { memory, totals, choices, variables } = this.front.points[number];
    const part = (heading, rows) =>
      rows.length
        ? [
            element("h3", "", heading),
            factTable(
              rows.map(([name, before, after]) => [
                name,
                `${before || "none"} → ${after || "none"}`,
              ]),
            ),
          ]
        : [];
    const neighbour = number
      ? `Changes are from its smaller neighbour, at ${bytes(this.front.points[number - 1].memory)}.`
      : "It is the smallest.";
    this.changes.replaceChildren(
      element("h2", "", `Point ${number + 1} of ${this.plans.length}: ${bytes(memory)}`),
      element("p", "", neighbour),
      ...part("Choices", choices),
      element("h3", "", "Totals"),
      factTable(
        totals.map(([name, , value, change]) => [name, change ? `${value}, ${change}` : value]),
      ),
      ...part("Bytes of variables", variables),
    );
    this.holder.replaceChildren();
    showPlan(this.holder, this.plans[number]);
  }
}
