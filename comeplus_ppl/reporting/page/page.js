// Putting the page together: maps, charts, the table, the search and the tooltip.

const HINT =
  "Point at a dot to identify it, click to pick it, double-click to zoom and drag to move.";
const MOST_MATCHES = 8;
const MOST_DOUBTFUL = 12;

const byId = (id) => document.getElementById(id);
const tableRows = [...document.querySelectorAll(".communities tbody tr")];
const maps = data.maps.map((map) => new NodeMap(map, showTooltip, pickNode));

function showTooltip(node, { clientX, clientY }) {
  const tooltip = byId("tooltip");
  tooltip.hidden = node < 0;
  if (node < 0) return;
  tooltip.replaceChildren(...describe(node));
  tooltip.style.left = `${Math.min(clientX + 14, innerWidth - tooltip.offsetWidth - 20)}px`;
  tooltip.style.top = `${Math.min(clientY + 14, innerHeight - tooltip.offsetHeight - 4)}px`;
}

function pick(node, community) {
  Object.assign(chosen, { node, community });
  let status = community < 0 ? [HINT] : [swatch(community), `community ${community}`];
  if (node >= 0) status = describe(node);
  byId("status").replaceChildren(...status);
  byId("matches").hidden = true;
  tableRows.forEach((row, at) => row.classList.toggle("chosen", at === community));
  for (const map of maps) map.follow();
}

function pickNode(node) {
  pick(node, node < 0 ? -1 : labels[node]);
}

function showMaps() {
  byId("status").scrollIntoView({ block: "nearest", behavior: "smooth" });
}

function nodeButton(node) {
  const onclick = () => {
    pickNode(node);
    showMaps();
  };
  return element("button", { onclick }, ...describe(node));
}

// The exact name first, then names that start with the text, then names that hold it.
let plainNames;
function matching(text) {
  const plain = (name) => name.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  plainNames ??= names.map(plain);
  const wanted = plain(text.trim());
  const tests = [
    (node) => names[node] === text,
    (node) => plainNames[node] === wanted,
    (node) => plainNames[node].startsWith(wanted),
    (node) => plainNames[node].includes(wanted),
  ];
  const found = new Set();
  for (const test of tests) {
    for (let node = 0; node < names.length && found.size < MOST_MATCHES; node++) {
      if (test(node)) found.add(node);
    }
  }
  return [...found];
}

byId("search").oninput = ({ target: { value } }) => {
  const found = value ? matching(value) : [];
  pickNode(found[0] ?? -1);
  byId("matches").replaceChildren(...(found.length ? found.map(nodeButton) : ["No name matches."]));
  byId("matches").hidden = !value;
};
byId("search").onkeydown = ({ key }) => {
  if (key === "Enter") byId("matches").hidden = true;
};
document.onclick = ({ target }) => {
  if (target !== byId("search")) byId("matches").hidden = true;
};

tableRows.forEach((row, community) => {
  row.cells[0].prepend(swatch(community));
  row.onclick = () => {
    pick(-1, community === chosen.community ? -1 : community);
    showMaps();
  };
});

const doubtful = [...names.keys()].filter((node) => confidence[node] < 990);
doubtful.sort((a, b) => confidence[a] - confidence[b]);
byId("doubtful").hidden = !doubtful.length;
byId("doubtful")
  .querySelector(".list")
  .append(...doubtful.slice(0, MOST_DOUBTFUL).map(nodeButton));

byId("maps").append(...maps.map((map) => map.figure));
// A trace of one step, or of none, is told in the findings.
const charts = data.charts.filter(
  (chart) => chart.title !== "ELBO" || chart.series[0]?.x.length > 1,
);
byId("charts").append(...charts.map(chartFigure));
byId("status").append(HINT);
