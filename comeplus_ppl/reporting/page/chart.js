// A chart of lines or intervals, as SVG.

const MARGIN = { left: 62, right: 14, top: 22, bottom: 40 };

function shape(tag, attributes = {}, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

// A function from values to pixels between `from` and `to`, and round values to mark.
function axis(values, isLog, isWhole, from, to) {
  const warp = isLog ? Math.log10 : (value) => value;
  let [low, high] = [warp(Math.min(...values)), warp(Math.max(...values))];
  const padding =
    Math.max(0.05 * (high - low), isWhole && !isLog ? 0.5 : 0) || 0.05 * Math.abs(high) || 0.05;
  [low, high] = [low - padding, high + padding];
  const least = Math.max((high - low) / 6, isWhole || isLog ? 1 : 0);
  const step = [1, 2, 5, 10]
    .map((m) => m * 10 ** Math.floor(Math.log10(least)))
    .find((s) => s >= least);
  const ticks = [];
  for (let at = Math.ceil(low / step); at * step <= high; at++)
    ticks.push(isLog ? 10 ** (at * step) : at * step);
  return [(value) => from + ((warp(value) - low) / (high - low)) * (to - from), ticks];
}

function spelled(value, digits = 9) {
  return (value + 0).toLocaleString("en", { maximumSignificantDigits: digits });
}

function drawChart(svg, chart) {
  const [right, bottom] = [svg.clientWidth - MARGIN.right, svg.clientHeight - MARGIN.bottom];
  const xs = chart.series.flatMap((series) => series.x).concat(chart.marked ?? []);
  const ys = chart.series.flatMap((series) => series.y.concat(series.bounds?.flat() ?? []));
  if (chart.series[0].bounds && !chart.log_y) ys.push(0);
  const [toY, yTicks] = axis(ys, chart.log_y, false, bottom, MARGIN.top);
  const left = Math.max(
    MARGIN.left,
    30 + 7 * Math.max(...yTicks.map((tick) => spelled(tick).length)),
  );
  const [toX, xTicks] = axis(xs, chart.log_x, true, left, right);
  const add = (...parts) => svg.append(shape(...parts));
  const text = (x, y, anchor, words, more) =>
    add("text", { x, y, "text-anchor": anchor, ...more }, words);

  svg.replaceChildren();
  for (const tick of yTicks) {
    add("line", { x1: left, x2: right, y1: toY(tick), y2: toY(tick), stroke: "#e9ebef" });
    text(left - 6, toY(tick) + 4, "end", spelled(tick));
  }
  for (const tick of xTicks) text(toX(tick), bottom + 16, "middle", spelled(tick));
  text((left + right) / 2, bottom + 34, "middle", chart.x_label);
  text(-(MARGIN.top + bottom) / 2, 12, "middle", chart.y_label, { transform: "rotate(-90)" });
  if (chart.marked !== null) {
    const x = toX(chart.marked);
    add("line", {
      x1: x,
      x2: x,
      y1: MARGIN.top,
      y2: bottom,
      stroke: "#1c2330",
      "stroke-dasharray": "4 3",
    });
  }
  chart.series.forEach(({ name, x, y, colours, bounds }, index) => {
    const radius = clamp((right - left) / x.length / 3, 1.2, bounds ? 4.5 : 3);
    const points = x.map((value, at) => `${toX(value)},${toY(y[at])}`).join(" ");
    if (!bounds) add("polyline", { points, fill: "none", stroke: colours[0], "stroke-width": 2 });
    text(left + 100 * index, 12, "start", name, { fill: colours[0], "font-weight": 600 });
    x.forEach((value, at) => {
      const [cx, fill] = [toX(value), colours[at % colours.length]];
      if (bounds) {
        const [y1, y2] = bounds.map((ends) => toY(ends[at]));
        add("line", {
          x1: cx,
          x2: cx,
          y1,
          y2,
          stroke: fill,
          "stroke-width": radius / 2,
          opacity: 0.7,
        });
      }
      const hint = shape("title", {}, `${chart.x_label} ${value}: ${spelled(y[at], 6)}`);
      add("circle", { cx, cy: toY(y[at]), r: radius, fill }, hint);
    });
  });
}

function chartFigure(chart) {
  const svg = shape("svg", { role: "img", "aria-label": chart.caption });
  new ResizeObserver(() => drawChart(svg, chart)).observe(svg);
  return element(
    "figure",
    {},
    element("h2", {}, chart.title),
    svg,
    element("figcaption", {}, chart.caption),
  );
}
