// Elements are only ever made here, and text is only ever a text node.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

function button(text, title, action) {
  const node = element("button", "", text);
  node.title = title;
  node.setAttribute("aria-label", title);
  node.addEventListener("click", action);
  return node;
}

function placed(node, box) {
  for (const [side, pixels] of Object.entries(box)) node.style[side] = `${pixels}px`;
  return node;
}

// A table of names and values, without the rows that have no value.
function factTable(rows) {
  const cells = ([name, value]) =>
    element("tr", "", element("th", "", name), element("td", "", value));
  return element("table", "facts", ...rows.filter(([, value]) => value).map(cells));
}

const grouped = (number) => Math.round(number).toLocaleString("en-US");
const bytes = (size) => `${grouped(size)} B`;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);
