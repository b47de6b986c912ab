// A map of nodes on a canvas, with zooming, dragging and picking.

const MOST_CIRCLES = 15000; // more visible nodes than this are written straight into pixels
const MOST_NAMES = 150;
const FONT = "system-ui, sans-serif";

class NodeMap {
  constructor(map, onHover, onPick) {
    Object.assign(this, map, { x: unpack(map.x), y: unpack(map.y), edges: unpack(map.edges) });
    this.canvas = element("canvas", { role: "img", ariaLabel: map.caption });
    this.reset = element("button", { hidden: true, onclick: () => this.showAll() }, "Show all");
    const heading = element("h2", {}, map.title, this.reset);
    this.figure = element(
      "figure",
      {},
      heading,
      this.canvas,
      element("figcaption", {}, map.caption),
    );
    this.listen(onHover, onPick);
    this.showAll();
    new ResizeObserver(() => this.draw()).observe(this.canvas);
  }

  listen(onHover, onPick) {
    let dragged = 0;
    this.canvas.onpointerdown = () => (dragged = 0);
    this.canvas.onpointerleave = (event) => onHover(-1, event);
    this.canvas.onpointermove = (event) => {
      if (event.buttons) {
        dragged += Math.hypot(event.movementX, event.movementY);
        const [x, y] = this.middle;
        this.lookAt(x - event.movementX / this.scale, y - event.movementY / this.scale, this.zoom);
      }
      onHover(event.buttons ? -1 : this.nodeAt(event), event);
    };
    this.canvas.onclick = (event) => dragged < 4 && onPick(this.nodeAt(event));
    this.canvas.ondblclick = (event) => this.zoomAt(event, 2.5);
    this.canvas.onwheel = (event) => {
      if (!event.ctrlKey && !event.metaKey && this.zoom === 1) return; // let the page scroll
      event.preventDefault();
      this.zoomAt(event, Math.exp(-event.deltaY / 300));
    };
  }

  get scale() {
    const { clientWidth, clientHeight } = this.canvas;
    return this.zoom * Math.min((clientWidth - 30) / this.width, (clientHeight - 30) / this.height);
  }

  // The functions from the grid's x and y to the canvas's.
  projection() {
    const scale = this.scale;
    const left = this.canvas.clientWidth / 2 - this.middle[0] * scale;
    const top = this.canvas.clientHeight / 2 - this.middle[1] * scale;
    return [(x) => left + x * scale, (y) => top + y * scale];
  }

  lookAt(x, y, zoom) {
    Object.assign(this, { middle: [x, y], zoom });
    this.reset.hidden = zoom === 1 && x === this.width / 2 && y === this.height / 2;
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  showAll() {
    this.lookAt(this.width / 2, this.height / 2, 1);
  }

  // Redraw for a new choice, and bring the chosen node into a zoomed view.
  follow() {
    const node = chosen.node;
    const isOutside = node >= 0 && this.x[node] !== ABSENT && !this.visible.includes(node);
    this.lookAt(...(isOutside ? [this.x[node], this.y[node]] : this.middle), this.zoom);
  }

  zoomAt(event, factor) {
    const zoom = Math.min(this.zoom * factor, 500);
    if (zoom <= 1) return this.showAll();
    const shift = (1 - this.zoom / zoom) / this.scale;
    const x = this.middle[0] + (event.offsetX - this.canvas.clientWidth / 2) * shift;
    const y = this.middle[1] + (event.offsetY - this.canvas.clientHeight / 2) * shift;
    this.lookAt(x, y, zoom);
  }

  nodeAt({ offsetX, offsetY }) {
    const [toX, toY] = this.projection();
    let [best, least] = [-1, (this.radius + 5) ** 2];
    for (const node of this.visible) {
      const distance = (toX(this.x[node]) - offsetX) ** 2 + (toY(this.y[node]) - offsetY) ** 2;
      if (distance < least) [best, least] = [node, distance];
    }
    return best;
  }

  draw() {
    const { clientWidth: width, clientHeight: height } = this.canvas;
    const [toX, toY] = this.projection();
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    this.radius = Math.min(this.dot * this.scale, 7);
    this.visible = [];
    for (let node = 0; node < names.length; node++) {
      const [x, y] = [toX(this.x[node]), toY(this.y[node])];
      if (this.x[node] !== ABSENT && x >= 0 && x < width && y >= 0 && y < height)
        this.visible.push(node);
    }
    const pen = this.canvas.getContext("2d", { willReadFrequently: true });
    pen.scale(devicePixelRatio, devicePixelRatio);
    this.drawEdges(pen, toX, toY);
    if (this.visible.length > MOST_CIRCLES) this.drawPixels(pen, toX, toY);
    else this.drawCircles(pen, toX, toY);
    this.drawEllipses(pen, toX, toY);
    this.drawChosen(pen, toX, toY);
    this.drawText(pen, toX, toY);
  }

  drawEdges(pen, toX, toY) {
    pen.strokeStyle = `rgba(93, 102, 117, ${this.edgeOpacity})`;
    pen.lineWidth = 0.8;
    for (let at = 0; at < this.edges.length; at += 2) {
      const [a, b] = [this.edges[at], this.edges[at + 1]];
      pen.beginPath();
      pen.moveTo(toX(this.x[a]), toY(this.y[a]));
      pen.lineTo(toX(this.x[b]), toY(this.y[b]));
      pen.stroke();
    }
  }

  drawCircles(pen, toX, toY) {
    for (const node of this.visible) {
      pen.fillStyle = `rgb(${shade(node, 0)} ${shade(node, 1)} ${shade(node, 2)})`;
      pen.beginPath();
      pen.arc(toX(this.x[node]), toY(this.y[node]), Math.max(this.radius, 0.8), 0, 2 * Math.PI);
      pen.fill();
      if (this.radius > 3 && !isDimmed(labels[node])) {
        pen.strokeStyle = colours[labels[node]];
        pen.lineWidth = this.radius / 6;
        pen.stroke();
      }
    }
  }

  drawPixels(pen, toX, toY) {
    const image = pen.getImageData(0, 0, this.canvas.width, this.canvas.height);
    const [pixels, ratio, width] = [image.data, devicePixelRatio, image.width];
    const side = Math.ceil(1.6 * this.radius * ratio);
    for (const node of this.visible) {
      const left = Math.floor(toX(this.x[node]) * ratio - (side - 1) / 2);
      const top = Math.floor(toY(this.y[node]) * ratio - (side - 1) / 2);
      for (let y = top; y < top + side; y++) {
        for (let x = Math.max(left, 0); x < Math.min(left + side, width); x++) {
          const at = 4 * (y * width + x);
          for (let channel = 0; channel < 3; channel++) pixels[at + channel] = shade(node, channel);
          pixels[at + 3] = 255;
        }
      }
    }
    pen.putImageData(image, 0, 0);
  }

  drawEllipses(pen, toX, toY) {
    const scale = this.scale;
    this.ellipses.forEach(([major, minor, angle], community) => {
      const [x, y] = this.centres[community];
      pen.beginPath();
      pen.ellipse(toX(x), toY(y), major * scale, minor * scale, angle, 0, 2 * Math.PI);
      pen.lineWidth = Math.min(1.5, (major * scale) / 16);
      pen.strokeStyle = colours[community] + (isDimmed(community) ? "30" : "");
      pen.fillStyle = colours[community] + "12";
      pen.fill();
      pen.stroke();
    });
  }

  drawChosen(pen, toX, toY) {
    const node = chosen.node;
    if (node < 0 || this.x[node] === ABSENT) return;
    pen.beginPath();
    pen.arc(toX(this.x[node]), toY(this.y[node]), this.radius + 5, 0, 2 * Math.PI);
    for (const [colour, width] of [
      ["white", 5],
      ["#1c2330", 2],
    ]) {
      Object.assign(pen, { strokeStyle: colour, lineWidth: width }).stroke();
    }
  }

  // Names where few nodes are in view, and otherwise communities' numbers, as far as they fit.
  drawText(pen, toX, toY) {
    const taken = [];
    const write = (text, x, y, font) => {
      Object.assign(pen, { font: `${font} ${FONT}`, textAlign: "center", textBaseline: "middle" });
      const half = pen.measureText(text).width / 2 + 2;
      x = x < 0 || x > this.canvas.clientWidth ? x : clamp(x, half, this.canvas.clientWidth - half);
      if (taken.some((box) => Math.abs(box.x - x) < box.half + half && Math.abs(box.y - y) < 13))
        return;
      taken.push({ x, y, half });
      Object.assign(pen, {
        strokeStyle: "#ffffffdd",
        lineWidth: 3,
        lineJoin: "round",
        fillStyle: "#1c2330",
      });
      pen.strokeText(text, x, y);
      pen.fillText(text, x, y);
    };
    const name = (node, gap, font) =>
      write(
        names[node].slice(0, 24),
        toX(this.x[node]),
        toY(this.y[node]) - this.radius - gap,
        font,
      );

    if (chosen.node >= 0 && this.x[chosen.node] !== ABSENT) name(chosen.node, 15, "bold 13px");
    const isSparse = this.visible.length <= MOST_NAMES && (this.edges.length || this.zoom > 1);
    if (isSparse) {
      const byDegree = degrees
        ? this.visible.toSorted((a, b) => degrees[b] - degrees[a])
        : this.visible;
      for (const node of byDegree) if (node !== chosen.node) name(node, 6, "11px");
    } else if (this.centres.length > 1) {
      this.centres.slice(0, 30 * this.zoom ** 2).forEach(([x, y], community) => {
        const isInView = toX(x) > 0 && toX(x) < this.canvas.clientWidth && toY(y) > 0;
        if (isInView && taken.length < MOST_NAMES)
          write(String(community), toX(x), toY(y), "bold 12px");
      });
    }
  }
}

function clamp(value, least, greatest) {
  return Math.min(Math.max(value, least), greatest);
}

function isDimmed(community) {
  return chosen.community >= 0 && community !== chosen.community;
}

// One channel of a node's colour: its community's, mixed with white.
function shade(node, channel) {
  const share = (strengths[node] / 255) * (isDimmed(labels[node]) ? 0.2 : 1);
  return 255 - share * (255 - channels[labels[node]][channel]);
}
