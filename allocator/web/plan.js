// A plan's viewer: the program or the moments, the map beside them, and the panel of details.
const COLOURS = { peak: "#d9480f", step: "#1c64b4", reads: "#1c64b4", writes: "#2b8a3e" };

function showPlan(parent, plan) {
  plan.secrets = plan.buffers.some((buffer) => buffer.secret);
  const viewer = new PlanViewer(plan);
  parent.append(viewer.node);
  return viewer;
}

// A target is {buffer}, {step} or {row}. The one that was clicked is `kept`.
class PlanViewer {
  constructor(plan) {
    this.plan = plan;
    this.map = new MemoryMap(plan);
    this.hovered = this.kept = null;
    this.lines = element("div", "lines");
    this.details = element("aside", "details", ...describePage(plan));
    this.details.setAttribute("aria-live", "polite");
    const corner = element("div", "corner", plan.steps.length ? "" : "moment");
    const stage = element("div", "stage", corner, this.map.axis, this.lines, this.map.node);
    stage.classList.toggle("program", plan.steps.length > 0);
    stage.tabIndex = 0;
    this.node = element("div", "plan", this.header(), stage, this.details);
    this.listen(stage);
    new ResizeObserver(() => {
      if (this.moved) this.map.show(this.map.view);
      else this.map.reset();
      this.paint();
    }).observe(this.map.node);
  }

  header() {
    const { map, plan } = this;
    const search = Object.assign(element("input"), { type: "search", placeholder: "Find a name" });
    search.setAttribute("aria-label", "Find a variable");
    search.addEventListener("input", () =>
      search.classList.toggle("absent", !this.find(search.value)),
    );
    const act = (action) => () => this.change(action);
    const peak = () => {
      map.show({ ...map.view, top: plan.peak - map.view.rows / 2 });
      this.keep(this.timeAt(plan.peak));
    };
    return element(
      "header",
      "",
      element("h1", "", plan.title),
      element("span", "summary", plan.facts),
      element(
        "span",
        "tools",
        search,
        button(
          "+",
          "Zoom in",
          act(() => map.zoom(2, plan.steps.length ? 1 : 2)),
        ),
        button(
          "−",
          "Zoom out",
          act(() => map.zoom(0.5, 0.5)),
        ),
        button(
          "Reset",
          "Reset the zoom",
          act(() => map.reset()),
        ),
        plan.peak !== null && button("Peak", "Go to the peak", act(peak)),
      ),
    );
  }

  listen(stage) {
    const { map } = this;
    const at = (event) => {
      const frame = map.node.getBoundingClientRect();
      return [event.clientX - frame.left, event.clientY - frame.top];
    };
    const targetAt = ([x, y]) => {
      const box = x >= 0 && y >= 0 && map.boxAt(x, y);
      return box ? { buffer: box[0] } : y >= 0 ? this.timeAt(map.rowAt(y)) : null;
    };
    let drag = null;
    stage.addEventListener("pointerdown", (event) => {
      drag = { from: at(event), far: false };
      stage.setPointerCapture(event.pointerId);
    });
    stage.addEventListener("pointermove", (event) => {
      const [x, y] = at(event);
      if (!drag) return this.hover(targetAt([x, y]));
      const [dx, dy] = [drag.from[0] - x, drag.from[1] - y];
      if (!drag.far && Math.hypot(dx, dy) < 4) return;
      drag = { from: [x, y], far: true };
      this.change(() => map.move(dx, dy));
    });
    stage.addEventListener("pointerup", (event) => {
      const target = targetAt(at(event));
      if (drag && !drag.far) this.keep(same(target, this.kept) ? null : target);
      drag = null;
    });
    stage.addEventListener("pointercancel", () => (drag = null));
    stage.addEventListener("pointerleave", () => this.hover(null));
    stage.addEventListener("dblclick", (event) => {
      const box = map.boxAt(...at(event));
      if (box) this.change(() => (map.zoomTo(box), this.keep({ buffer: box[0] })));
    });
    stage.addEventListener("wheel", (event) => this.wheel(event, ...at(event)), { passive: false });
    stage.addEventListener("keydown", (event) => this.key(event));
  }

  wheel(event, x, y) {
    // In a notebook the wheel scrolls the notebook, until the diagram has been clicked.
    if (window !== parent && !document.hasFocus() && !event.ctrlKey) return;
    event.preventDefault();
    const pixels = (event.deltaY || event.deltaX) * (event.deltaMode ? ROW_PIXELS : 1);
    const factor = 2 ** clamp(-pixels / 240, -1, 1);
    // Lines of a program gain nothing from being further apart than they are at first.
    const readable = this.plan.steps.length && this.map.y(1) - this.map.y(0) >= ROW_PIXELS - 0.01;
    const down =
      event.shiftKey || (readable && (factor > 1 || this.map.view.bytes < this.map.bytes));
    this.change(() =>
      x < 0 ? this.map.move(0, pixels) : this.map.zoom(factor, down ? 1 : factor, x, y),
    );
  }

  key(event) {
    const { map, plan } = this;
    const line = (by) => () => {
      if (!plan.steps.length) return map.move(0, (by * map.height) / 5);
      this.reveal({ step: clamp((this.kept?.step ?? -1) + by, 0, plan.steps.length - 1) });
    };
    const action = {
      ArrowUp: line(-1),
      ArrowDown: line(1),
      ArrowLeft: () => map.move(-map.width / 5, 0),
      ArrowRight: () => map.move(map.width / 5, 0),
      "+": () => map.zoom(2, plan.steps.length ? 1 : 2),
      "-": () => map.zoom(0.5, 0.5),
      Escape: () => this.keep(null),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.change(action);
  }

  find(text) {
    const wanted = text.trim().toLowerCase();
    const names = this.plan.buffers.map((b) => [b.id.toLowerCase(), b.label?.toLowerCase()]);
    let buffer = names.findIndex((each) => each.includes(wanted));
    if (buffer < 0) buffer = names.findIndex(([id]) => id.includes(wanted));
    if (wanted && buffer >= 0) this.reveal({ buffer });
    else this.keep(null);
    return buffer >= 0;
  }

  // Keep a target, and bring it into view.
  reveal(target) {
    const { map, plan } = this;
    const box = plan.boxes.find(([buffer]) => buffer === target.buffer);
    const step = plan.steps[target.step];
    this.change(() => {
      const small =
        box && Math.min(map.x(box[4]) - map.x(box[3]), map.y(box[2]) - map.y(box[1])) < 4;
      const away =
        box &&
        (map.x(box[4]) < 0 ||
          map.x(box[3]) > map.width ||
          map.y(box[2]) < 0 ||
          map.y(box[1]) > map.height);
      if (small || away) map.zoomTo(box);
      if (step && (map.y(step.top) < 0 || map.y(step.bottom) > map.height)) {
        map.show({ ...map.view, top: step.top - map.view.rows / 2 });
      }
      this.keep(target);
    });
  }

  timeAt(row) {
    const { steps, rows } = this.plan;
    if (!steps.length) return row >= 0 && row < rows ? { row: Math.floor(row) } : null;
    const step = steps.findIndex(({ top, bottom }) => top <= row && row < bottom);
    return step < 0 ? null : { step };
  }

  span(target) {
    const step = this.plan.steps[target.step];
    return step ? [step.top, step.bottom] : [target.row, target.row + 1];
  }

  // What is alive in a span, and the most at once: both names of a rename share their bytes.
  alive([top, bottom]) {
    const boxes = this.plan.boxes.filter((box) => box[1] < bottom && top < box[2]);
    const load = (row) =>
      boxes.reduce((sum, b) => sum + (b[1] <= row && row < b[2] ? b[4] - b[3] : 0), 0);
    const rows = new Set([top, ...boxes.map((box) => Math.max(box[1], top))]);
    const sizes = new Map();
    for (const [buffer, , , start, stop] of boxes) {
      const size = (sizes.get(buffer) ?? 0) + stop - start;
      sizes.set(buffer, Math.min(size, this.plan.buffers[buffer].size));
    }
    return [sizes, Math.max(...[...rows].map(load))];
  }

  change(action) {
    action();
    this.moved = true;
    this.paintSoon();
  }

  hover(target) {
    if (same(target, this.hovered)) return;
    this.hovered = target;
    if (!this.kept) this.describe();
  }

  keep(target) {
    this.kept = target;
    this.describe();
  }

  describe() {
    const { plan } = this;
    const target = this.kept ?? this.hovered;
    const choose = (next) => this.reveal(next);
    let parts = describePage(plan);
    if (target && "buffer" in target) parts = describeBuffer(plan, target.buffer, choose);
    else if (target) {
      const alive = describeAlive(plan, ...this.alive(this.span(target)), choose);
      parts =
        "step" in target
          ? describeStep(plan, target.step, alive)
          : [element("h2", "", `Moment ${plan.moments[target.row]}`), ...alive];
    }
    const release = this.kept && button("×", "Let go", () => this.keep(null));
    this.details.replaceChildren(...(release ? [release] : []), ...parts);
    this.paintSoon();
  }

  paintSoon() {
    this.frame ??= requestAnimationFrame(() => this.paint());
  }

  paint() {
    this.frame = null;
    const { plan, map } = this;
    const target = this.kept ?? this.hovered ?? {};
    const peak = plan.peak === null ? null : this.timeAt(plan.peak);
    const bands = peak ? [[...this.span(peak), COLOURS.peak]] : [];
    let lit = null;
    if ("buffer" in target) {
      lit = new Set([target.buffer]);
      for (const step of plan.steps) {
        const kind = ["writes", "reads", "touches"].find((k) => step[k]?.includes(target.buffer));
        if (kind) bands.push([step.top, step.bottom, COLOURS[kind] ?? COLOURS.step]);
      }
    } else if ("step" in target || "row" in target) {
      lit = new Set(this.alive(this.span(target))[0].keys());
      bands.push([...this.span(target), COLOURS.step]);
    }
    map.paint(lit, bands);
    const lines = plan.steps.length ? this.program(target, peak) : this.moments();
    this.lines.replaceChildren(...lines, ...this.thumb());
  }

  // As on a scroll bar, the part of all the rows that is in view.
  thumb() {
    const { view, height } = this.map;
    const scale = height / this.plan.rows;
    const extent = { top: view.top * scale, height: Math.max(view.rows * scale, 4) };
    return view.rows < this.plan.rows ? [placed(element("div", "thumb"), extent)] : [];
  }

  // The lines in view. Where they would lie on each other, only some are shown.
  program(target, peak) {
    const { plan, map } = this;
    const nodes = [];
    let free = -Infinity;
    plan.steps.forEach((step, number) => {
      const [top, bottom] = [map.y(step.top), map.y(step.bottom)];
      if (bottom < 0 || top > map.height || top < free - 0.01) return;
      free = top + 12;
      const [reads, writes, touches] = ["reads", "writes", "touches"].map((kind) =>
        step[kind]?.includes(target.buffer),
      );
      const text = element("span", "text", step.text);
      text.style.paddingLeft = `${step.depth ?? 0}em`;
      const node = element(
        "div",
        "line",
        element("span", "number", number + 1),
        element("span", "access", `${reads ? "R" : ""}${writes ? "W" : ""}${touches ? "•" : ""}`),
        text,
        step.retries && element("span", "retry", "↺"),
        step.time > 0 && element("span", "share", percent(plan, step.time)),
      );
      const states = {
        reads: reads || touches,
        writes,
        peak: number === peak?.step,
        chosen: number === target.step,
      };
      for (const [name, on] of Object.entries(states)) node.classList.toggle(name, Boolean(on));
      node.style.setProperty("--share", `${plan.time ? (100 * step.time) / plan.time : 0}%`);
      node.dataset.line = number + 1;
      nodes.push(placed(node, { top, height: Math.max(bottom - top, 12) }));
    });
    return nodes;
  }

  moments() {
    const { plan, map } = this;
    const every = Math.ceil((24 * map.view.rows) / map.height);
    const nodes = [];
    let row = Math.ceil(map.view.top / every) * every;
    for (; row < plan.rows && map.y(row) < map.height; row += every) {
      nodes.push(placed(element("div", "moment", plan.moments[row]), { top: map.y(row) }));
    }
    return nodes;
  }
}

const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
