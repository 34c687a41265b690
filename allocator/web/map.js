// The boxes: memory across in bytes, time downward in rows. They are painted on a canvas, and only
// the names in view are elements, so that the number of buffers hardly matters.
const [ROW_PIXELS, DIGIT_PIXELS] = [17, 7];
const [MOST_NAMES, MOST_TAGGED] = [600, 120];

function overlap(one, other) {
  const shared = (start, size) =>
    Math.min(one[start] + one[size], other[start] + other[size]) -
    Math.max(one[start], other[start]);
  return Math.max(shared("left", "width"), 0) * Math.max(shared("top", "height"), 0);
}

class MemoryMap {
  constructor(plan) {
    this.plan = plan;
    this.bytes = plan.regions.at(-1)?.[2] ?? 1;
    this.canvas = element("canvas");
    this.names = element("div", "names");
    this.node = element("div", "map", this.canvas, this.names);
    this.axis = element("div", "axis");
    this.view = { left: 0, top: 0, bytes: this.bytes, rows: plan.rows };
    this.tags = [];
  }

  get width() {
    return Math.max(this.node.clientWidth, 1);
  }
  get height() {
    return Math.max(this.node.clientHeight, 1);
  }
  x(address) {
    return ((address - this.view.left) / this.view.bytes) * this.width;
  }
  y(row) {
    return ((row - this.view.top) / this.view.rows) * this.height;
  }
  addressAt(x) {
    return this.view.left + (x / this.width) * this.view.bytes;
  }
  rowAt(y) {
    return this.view.top + (y / this.height) * this.view.rows;
  }

  // All of memory, and as much of the program as can be read.
  reset() {
    const rows = this.plan.steps.length ? this.height / ROW_PIXELS : this.plan.rows;
    this.show({ left: 0, top: 0, bytes: this.bytes, rows });
  }

  show({ left, top, bytes, rows }) {
    const most = Math.max(this.plan.rows, this.plan.steps.length ? this.height / ROW_PIXELS : 1);
    bytes = clamp(bytes, Math.min(8, this.bytes), this.bytes);
    rows = clamp(rows, Math.min(4, most), most);
    left = clamp(left, 0, this.bytes - bytes);
    this.view = { left, top: clamp(top, 0, Math.max(this.plan.rows - rows, 0)), bytes, rows };
  }

  // The byte and the row at (x, y) stay where they are.
  zoom(across, down, x = this.width / 2, y = this.height / 2) {
    const [address, row] = [this.addressAt(x), this.rowAt(y)];
    this.show({ ...this.view, bytes: this.view.bytes / across, rows: this.view.rows / down });
    const { bytes, rows } = this.view;
    const [left, top] = [address - (x / this.width) * bytes, row - (y / this.height) * rows];
    this.show({ left, top, bytes, rows });
  }

  move(x, y) {
    this.show({ ...this.view, left: this.addressAt(x), top: this.rowAt(y) });
  }

  zoomTo([, top, bottom, start, stop]) {
    const bytes = 4 * (stop - start);
    const rows = this.plan.steps.length ? this.view.rows : Math.max(3 * (bottom - top), 12);
    this.show({ left: (start + stop - bytes) / 2, top: (top + bottom - rows) / 2, bytes, rows });
  }

  // The box under a point, or else one within two pixels, since some are thinner than one.
  boxAt(x, y) {
    const tag = this.tags.find(({ spot }) =>
      overlap(spot, { left: x, top: y, width: 1, height: 1 }),
    );
    if (tag) return this.plan.boxes.find(([number]) => number === tag.number);
    let [best, least] = [null, 2];
    for (const box of this.plan.boxes) {
      const across = Math.max(this.x(box[3]) - x, x - this.x(box[4]), 0);
      const distance = Math.max(across, this.y(box[1]) - y, y - this.y(box[2]));
      if (distance < least) [best, least] = [box, distance];
    }
    return best;
  }

  // `lit` is a set of buffers, or null for all. `bands` are [top, bottom, colour].
  paint(lit, bands) {
    const [width, height, scale] = [this.width, this.height, devicePixelRatio];
    Object.assign(this.canvas, { width: width * scale, height: height * scale });
    const pen = this.canvas.getContext("2d");
    pen.scale(scale, scale);
    const paintBands = (alpha) => {
      pen.globalAlpha = alpha;
      for (const [top, bottom, colour] of bands) {
        pen.fillStyle = colour;
        pen.fillRect(0, this.y(top), width, Math.max(this.y(bottom) - this.y(top), 1.5));
      }
    };
    pen.fillStyle = "#ddd";
    this.plan.regions.slice(1).forEach(([, start], n) => {
      const left = this.x(this.plan.regions[n][2]);
      pen.fillRect(left, 0, this.x(start) - left, height);
    });
    const seen = [];
    for (const box of this.plan.boxes) {
      const [left, right] = [Math.max(this.x(box[3]), -2), Math.min(this.x(box[4]), width + 2)];
      const [top, bottom] = [Math.max(this.y(box[1]), -2), Math.min(this.y(box[2]), height + 2)];
      if (left > right || top > bottom) continue;
      const rect = { left, top, width: right - left, height: bottom - top };
      const [dim, chosen] = [lit !== null && !lit.has(box[0]), lit?.size === 1 && lit.has(box[0])];
      this.paintBox(pen, box, rect, dim, chosen);
      seen.push({ number: box[0], rect, dim });
    }
    paintBands(0.17);
    this.paintNames(pen, seen);
    this.paintAxis();
  }

  paintNames(pen, seen) {
    pen.font = getComputedStyle(this.names).font;
    const large = seen.filter(({ rect }) => Math.min(rect.width, rect.height) >= 10);
    large.sort((a, b) => b.rect.width * b.rect.height - a.rect.width * a.rect.height);
    for (const each of large.slice(0, MOST_NAMES)) each.node = this.label(pen, each);
    this.tags = [];
    if (seen.length <= MOST_TAGGED) {
      for (const each of seen) each.node ??= this.tag(pen, each, seen);
    }
    const named = seen.filter(({ node }) => node);
    for (const { node, number, dim } of named) {
      node.classList.toggle("dim", dim);
      node.dataset.variable = this.plan.buffers[number].id;
    }
    this.names.replaceChildren(...named.map(({ node }) => node));
  }

  paintBox(pen, box, { left, top, width, height }, dim, chosen) {
    const buffer = this.plan.buffers[box[0]];
    const tiny = Math.min(width, height) < 3;
    pen.globalAlpha = dim ? 0.35 : 1;
    // A pale box that is too small for an outline would not be seen.
    pen.fillStyle = tiny && !buffer.secret ? "#5b93bd" : this.plan.fills[buffer.secret ? 1 : 0];
    pen.fillRect(left, top, Math.max(width, 0.7), Math.max(height, 0.7));
    const pitch = (this.x(box[4]) - this.x(box[3])) / (buffer.count ?? 1);
    pen.fillStyle = "#0003";
    for (let n = 1; n < buffer.count && pitch > 4 && box[4] - box[3] === buffer.size; n++) {
      pen.fillRect(this.x(box[3]) + n * pitch, top, 1, height);
    }
    if (tiny && !chosen) return;
    pen.lineWidth = chosen ? 2.5 : 0.8;
    pen.strokeRect(left, top, width, height);
  }

  label(pen, { number, rect }) {
    const buffer = this.plan.buffers[number];
    const name = buffer.label ?? buffer.id;
    const length = pen.measureText(name).width + 2;
    const upright = length > rect.width && rect.height > rect.width;
    if (Math.min(length, 40) > (upright ? rect.height : rect.width)) return null;
    const size = rect.height > 32 && rect.width > 60 && element("small", "", bytes(buffer.size));
    const node = element("div", "name", element("span", "", name), size);
    node.classList.toggle("upright", upright);
    return placed(node, rect);
  }

  // A name beside a box that is too small for it, where it hides the least.
  tag(pen, { number, rect }, seen) {
    const name = this.plan.buffers[number].label ?? this.plan.buffers[number].id;
    const [width, height] = [Math.min(pen.measureText(name).width + 6, 120), 14];
    const middle = { left: rect.left + rect.width / 2, top: rect.top + rect.height / 2 };
    const rows = [0, 1, -1, 2, -2, 3, -3].map((row) => middle.top + (row - 0.5) * (height + 2));
    const spots = [6, 26].flatMap((gap) =>
      rows.flatMap((top) =>
        [rect.left + rect.width + gap, rect.left - gap - width].map((left) => ({
          left,
          top,
          width,
          height,
        })),
      ),
    );
    const harm = (spot) =>
      seen.reduce(
        (sum, { rect: other, node }) => {
          const core = {
            left: other.left + other.width / 2 - 14,
            top: other.top + other.height / 2 - 7,
            width: 28,
            height: 14,
          };
          return (
            sum + overlap(spot, other) * (node ? 1 : 3) + (node ? 20 * overlap(spot, core) : 0)
          );
        },
        6 * Math.hypot(spot.left + width / 2 - middle.left, spot.top + height / 2 - middle.top),
      );
    const frame = { left: 0, top: 0, width: this.width, height: this.height };
    const free = (spot) =>
      overlap(spot, frame) > width * height - 1 &&
      !this.tags.some((tag) => overlap(spot, tag.spot));
    const [best] = spots
      .filter(free)
      .map((spot) => [harm(spot), spot])
      .sort((a, b) => a[0] - b[0]);
    if (!best) return null;
    const spot = best[1];
    this.tags.push({ number, spot });
    Object.assign(pen, { globalAlpha: 1, lineWidth: 0.7, fillStyle: "#000" });
    const y = clamp(
      spot.top + height / 2,
      rect.top + Math.min(3, rect.height / 2),
      rect.top + rect.height,
    );
    pen.fillRect(middle.left - 1, y - 1, 2, 2);
    pen.stroke(
      new Path2D(`M${middle.left} ${y} L${spot.left + width / 2} ${spot.top + height / 2}`),
    );
    return placed(element("div", "name tag", element("span", "", name)), spot);
  }

  paintAxis() {
    const { left, bytes: span } = this.view;
    const step = 2 ** Math.max(Math.ceil(Math.log2((80 * span) / this.width)), 0);
    const ticks = [];
    for (const [name, start, stop] of this.plan.regions) {
      let offset = Math.max(Math.ceil((left - start) / step), 0) * step;
      for (let first = true; start + offset < Math.min(stop, left + span); offset += step) {
        const text = `${first && name ? `${name} ` : ""}${grouped(offset)}`;
        const x = this.x(start + offset);
        // A number that the edge cuts short would be read as another.
        const fits = x + DIGIT_PIXELS * grouped(offset).length <= this.width;
        ticks.push(placed(element("span", "", fits && text), { left: x }));
        first = false;
      }
    }
    this.axis.replaceChildren(...ticks);
  }
}
