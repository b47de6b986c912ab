// The embedded result, and small helpers. Names only ever reach the page as text nodes.

const ABSENT = 65535;
const data = JSON.parse(document.getElementById("data").textContent);
const { names, colours } = data;

function unpack([width, text]) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = characters.charCodeAt(at);
  return new { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array }[width](bytes.buffer);
}

const { labels, confidence, runnersUp, runnerUpShares, strengths, degrees } = Object.fromEntries(
  Object.entries(data.columns).map(([name, packed]) => [name, unpack(packed)]),
);

const channels = colours.map((hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)));

// What the user has picked: a node's position and a community's number, or -1.
const chosen = { node: -1, community: -1 };

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function swatch(community) {
  return element("span", { className: "swatch", style: `background:${colours[community]}` });
}

function describe(node) {
  const percent = (thousandths) => `${thousandths / 10}%`;
  let text = `community ${labels[node]} (${percent(confidence[node])})`;
  if (runnerUpShares[node]) text += ` or ${runnersUp[node]} (${percent(runnerUpShares[node])})`;
  if (degrees) text += `, degree ${degrees[node].toLocaleString("en")}`;
  return [element("b", {}, names[node]), " ", swatch(labels[node]), text];
}
