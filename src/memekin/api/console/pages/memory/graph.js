// The fact graph, as a tree around one node: a row for each branch, so that no labels ever cross.
// Choosing a node makes it the root.

import { fill, h, svg } from "../../lib/dom.js";
import { button, link } from "../../lib/ui.js";
import { placeOf } from "./turns.js";

const ROW = 44;
const PILL = { height: 32, padding: 13 };
const BRANCHES = 10;
const TWIGS = 3;
const NARROW = 640;
const STEPS = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 };

const ruler = document.createElement("canvas").getContext("2d");

export function graphOf(graph, { scope, signal }) {
  const start = linked(graph, scope);
  const [canvas, bar] = [h(".graph"), h(".row")];
  let [root, shown, width] = [start, BRANCHES, 0];
  const choose = (spot) => {
    const place = spot.node ? 0 : canvas.querySelectorAll(".node").length - 1;
    [root, shown] = spot.node ? [spot.node, BRANCHES] : [root, shown + BRANCHES];
    draw();
    focus(canvas.querySelectorAll(".node")[place]);
  };
  const draw = () => {
    fill(canvas, drawing(treeOf(root, shown, width >= NARROW), width, choose));
    fill(
      bar,
      h("p.small.muted.grow", "Choose a name to see what links to it. The arrow keys move between them."),
      root.person && root.person !== scope.person && link("Open their page", placeOf({ person: root.person }), { kind: "quiet" }),
      root !== start && button("Back to the start", () => choose({ node: start }), { kind: "quiet", icon: "back" }),
    );
  };
  const observer = new ResizeObserver(() => {
    if (!canvas.isConnected) return observer.disconnect();
    if (width !== (width = canvas.clientWidth)) requestAnimationFrame(draw);
  });
  observer.observe(canvas);
  signal.addEventListener("abort", () => observer.disconnect());
  return [canvas, bar];
}

/** Give each node its links, and return the one to begin at. */
function linked({ nodes, edges }, { person }) {
  const byId = new Map(nodes.map((node) => [node.id, { ...node, links: [] }]));
  for (const { source, label, target } of edges) {
    const [from, to] = [byId.get(source), byId.get(target)];
    const says = `${from.label} ${label} ${to.label}`;
    from.links.push({ node: to, label, says });
    to.links.push({ node: from, label, says, inward: true });
  }
  const people = [...byId.values()].filter((node) => node.person);
  return person ? people[0] : { label: "This room", links: people.map((node) => ({ node, says: node.label })) };
}

/** The spots to draw, each with its `depth`, `row` and `parent`. One with no `node` shows more. */
function treeOf(root, shown, isWide) {
  const top = { node: root, says: root.label, depth: 0, row: 0 };
  const spots = [top];
  let row = isWide ? 0 : 1;
  for (const branch of root.links.slice(0, shown)) {
    const onward = branch.node.links.filter((each) => each.node !== root);
    const twigs = onward.slice(0, isWide ? TWIGS : 0);
    const rows = Math.max(twigs.length, 1);
    const spot = { ...branch, parent: top, depth: 1, row: row + (rows - 1) / 2, hidden: onward.length - twigs.length };
    spots.push(spot, ...twigs.map((twig, index) => ({ ...twig, parent: spot, depth: 2, row: row + index })));
    row += rows;
  }
  if (root.links.length > shown) spots.push({ says: `${root.links.length - shown} more`, parent: top, depth: 1, row: row++ });
  if (isWide) top.row = (row - 1) / 2;
  return { spots, rows: row, isWide };
}

function drawing({ spots, rows, isWide }, width, choose) {
  const isDeep = spots.some((spot) => spot.depth === 2);
  const shares = isWide ? (isDeep ? [0, 0.38, 0.8, 1] : [0.08, 0.55, 1]) : [0, 0.46, 1];
  for (const spot of spots) {
    const isLast = spot.depth === shares.length - 2;
    const room = isLast ? (1 - shares[spot.depth]) * width : isWide ? 0.18 * width : width;
    const count = spot.hidden ? ` +${spot.hidden}` : "";
    const name = fitted(spot.node?.label ?? spot.says, room - 2 * PILL.padding - 6 - measured(count, 14), 14);
    const [x, y] = [shares[spot.depth] * width + 3, (spot.row + 0.5) * ROW];
    Object.assign(spot, { x, y, name, count, width: measured(name + count, 14) + 2 * PILL.padding });
  }
  const edges = spots.slice(1).map((spot) => edge(spot, isWide));
  const onkeydown = (event) => {
    if (!STEPS[event.key]) return;
    event.preventDefault();
    focus(nodes.at((nodes.indexOf(event.target) + STEPS[event.key]) % nodes.length));
  };
  const nodes = spots.map((spot) => pill(spot, () => choose(spot)));
  const size = { width, height: rows * ROW };
  return svg("svg", { ...size, role: "group", "aria-label": "Facts and how they link", onkeydown }, svg("g", { "aria-hidden": true }, edges), nodes);
}

function edge({ x, y, parent, label, inward }, isWide) {
  const [fromX, fromY] = isWide ? [parent.x + parent.width, parent.y] : [parent.x + 16, parent.y + PILL.height / 2];
  const bend = fromX + (isWide ? 56 : 10);
  const curve = isWide ? `C${fromX + 30} ${fromY} ${bend - 30} ${y} ${bend} ${y}` : `V${y - 10}Q${fromX} ${y} ${bend} ${y}`;
  const arrow = inward ? `M${x - 3} ${y - 4}l-6 4 6 4` : `M${x - 8} ${y - 4}l6 4-6 4`;
  return [
    svg("path", { d: `M${fromX} ${fromY}${curve}H${x}${label ? arrow : ""}` }),
    label && svg("text.relation", { x: x - 13, y: y - 6 }, fitted(label, x - 13 - bend, 12.5)),
  ];
}

function pill({ x, y, width, name, count, node, says, depth, hidden }, choose) {
  const onkeydown = (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose();
  };
  const kind = depth === 0 ? "root" : !node ? "more" : node.person ? "person" : "";
  const label = hidden ? `${says}, with ${hidden} more` : says;
  return svg(
    "g.node",
    { class: kind, role: "button", tabindex: depth ? -1 : 0, "aria-label": label, onclick: choose, onkeydown },
    svg("title", label),
    svg("rect", { x, y: y - PILL.height / 2, width, height: PILL.height, rx: PILL.height / 2 }),
    svg("text", { x: x + width / 2, y }, name, count && svg("tspan", count)),
  );
}

/** The whole graph is one stop for the Tab key. */
function focus(node) {
  node.ownerSVGElement.querySelector("[tabindex='0']").setAttribute("tabindex", -1);
  node.setAttribute("tabindex", 0);
  node.focus();
}

function measured(text, size) {
  ruler.font = `600 ${size}px ${getComputedStyle(document.body).fontFamily}`;
  return ruler.measureText(text).width;
}

function fitted(text, room, size) {
  if (measured(text, size) <= room) return text;
  const letters = [...text].slice(0, 80);
  while (letters.length > 1 && measured(`${letters.join("")}…`, size) > room) letters.pop();
  return `${letters.join("")}…`;
}
