// Helpers that all plots use: redrawing, axes, marks and legends.

const figures = new Map();

/** Returns a box that shows `draw(width)` and is redrawn when its width changes. */
function figure(draw) {
  const box = html('div', {class: 'figure'});
  figures.set(box, {draw});
  return box;
}

/** Redraws the figures whose width has changed, and the figures listed in `stale`. */
function drawFigures(stale = []) {
  const widths = [...figures.keys()].map(box => box.clientWidth);
  [...figures].forEach(([box, shown], index) => {
    if (widths[index] > 0 && (widths[index] !== shown.width || stale.includes(box))) {
      shown.width = widths[index];
      replaceContent(box, shown.draw(shown.width));
    }
  });
}

/** If `all` has more than `first` parameters, returns a button that passes the rest to `show`. */
function showAllButton(all, first, show) {
  const onclick = event => {
    show(all.slice(first));
    event.target.remove();
    drawFigures();
  };
  return all.length > first && button(`Show all ${all.length} parameters`, onclick);
}

const roundPixels = number => Math.round(number * 10) / 10;
const polyline = points => `M${points.map(point => point.map(roundPixels).join(' ')).join('L')}`;
const segmentPath = (x1, y1, x2, y2) =>
  `M${roundPixels(x1)} ${roundPixels(y1)}L${roundPixels(x2)} ${roundPixels(y2)}`;
const segment = (kind, ...ends) => svgPath(kind, segmentPath(...ends));
/** Returns path data that draws `outline` at each of the points {x, y}. */
const outlinesAt = (points, outline) =>
  points.map(({x, y}) => `M${roundPixels(x)} ${roundPixels(y)}${outline}`).join('');

function svgCanvas(width, height, description) {
  return svg('svg', {
    viewBox: `0 0 ${width} ${height}`,
    width,
    height,
    role: 'img',
    'aria-label': description,
  });
}

/** Keeps every n-th tick, so that each has `available` pixels on an axis `length` pixels long. */
function thinTicks(ticks, length, available) {
  const gap = minOf(ticks.slice(1).map((tick, index) => (tick.at - ticks[index].at) * length));
  const every = Math.max(1, Math.ceil(available / gap));
  return {
    ticks: ticks.filter((_, index) => index % every === 0),
    available: Math.min(gap * every, length),
  };
}

/**
 * Draws the axes and returns the plot's frame. The frame's `x()` and `y()` convert a position on a
 * scale (0 to 1) to pixels. A position that is off the y scale is drawn just outside the plot.
 * `noValueRow` adds a row below the plot for trials that have no value.
 */
function plot(width, height, {x, y, description, xTitle, yTitle, noValueRow = false, grid = true}) {
  const top = yTitle ? 32 : 14;
  const floor = height - (xTitle ? 42 : 24);
  const bottom = floor - (noValueRow ? 28 : 0);
  const yTicks = thinTicks(y.ticks(Math.max(4, (bottom - top) / 50)), bottom - top, 14).ticks;
  const yTexts = [...yTicks.map(tick => tick.text), noValueRow ? 'none' : ''];
  const left = Math.min(Math.ceil(maxOf(yTexts.map(textWidth))) + 10, width * 0.3);
  const right = width - 6;
  const frame = {
    node: svgCanvas(width, height, description),
    left,
    right,
    top,
    bottom,
    noValueY: floor - 10,
    x: at => left + at * (right - left),
    y: at => bottom - clamp(at, 0, 1) * (bottom - top) - (isOffScale(at) ? 6 * Math.sign(at) : 0),
  };
  const allTicks = x.ticks(Math.max(4, (right - left) / 90));
  const widest = maxOf(allTicks.map(tick => textWidth(tick.text)));
  const xAxis = thinTicks(allTicks, right - left, (x.choices ? Math.min(widest, 30) : widest) + 6);
  const xLabel = ({at, text}) => {
    const half = Math.min(textWidth(text), xAxis.available) / 2;
    return label(
      text,
      {class: 'middle', x: Math.min(frame.x(at), width - half), y: floor + 17},
      x.choices ? xAxis.available - 4 : Infinity,
    );
  };
  append(
    frame.node,
    svg(
      'g',
      {class: 'axis y'},
      yTicks.map(({at, text}) => [
        grid && segment('grid', left, frame.y(at), right, frame.y(at)),
        label(text, {class: 'end', x: left - 8, y: frame.y(at) + 4}, left - 9),
      ]),
    ),
    noValueRow && [
      svg('rect', {class: 'no-value', x: left, y: floor - 20, width: right - left, height: 20}),
      label('none', {class: 'end', x: left - 8, y: frame.noValueY + 4}),
    ],
    svg(
      'g',
      {class: 'axis x'},
      segment('edge', left, floor, right, floor),
      xAxis.ticks.map(tick => [
        segment('edge', frame.x(tick.at), floor, frame.x(tick.at), floor + 4),
        xLabel(tick),
      ]),
    ),
    xTitle &&
      label(
        xTitle,
        {class: 'title middle', x: (left + right) / 2, y: height - 4},
        right - left - 30,
      ),
    yTitle && label(yTitle, {class: 'title', x: 0, y: 12}, width - 30),
  );
  return frame;
}

/** SVG path data for shapes of radius `r`, centred on the path's current point. */
const SHAPES = {
  dot: r => `m${-r} 0a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`,
  cross: r => `m${-r} ${-r}l${2 * r} ${2 * r}m0 ${-2 * r}l${-2 * r} ${2 * r}`,
  square: r => `m${-r} ${-r}h${2 * r}v${2 * r}h${-2 * r}z`,
  diamond: r => `m0 ${-r}l${r} ${r}l${-r} ${r}l${-r} ${-r}z`,
  above: r => `m0 ${-1.2 * r}l${1.2 * r} ${2.2 * r}h${-2.4 * r}z`,
  below: r => `m0 ${1.2 * r}l${1.2 * r} ${-2.2 * r}h${-2.4 * r}z`,
  star(r) {
    const corners = range(10).map(i =>
      [Math.sin((i * Math.PI) / 5), -Math.cos((i * Math.PI) / 5)].map(
        part => part * r * (i % 2 ? 0.5 : 1),
      ),
    );
    const steps = corners.map((corner, i) =>
      corner.map((part, axis) => (part - (corners[i - 1]?.[axis] ?? 0)).toFixed(2)).join(' '),
    );
    return `m${steps.join('l')}z`;
  },
};

function markOutline(kind, radius) {
  if (kind === 'best') return SHAPES.star(radius > 4.5 ? 7.5 : 9.5);
  if (kind === 'baseline') return SHAPES.diamond(radius > 4.5 ? 6 : 7);
  if (kind === 'failed') return SHAPES.cross(radius * 0.8);
  if (kind === 'pruned' || kind === 'cancelled') return SHAPES.square(radius * 0.8);
  return (SHAPES[kind] ?? SHAPES.dot)(radius);
}

/** Returns a trial's mark. Its `kind` selects the shape and is the CSS class of its path. */
function trialMark(trial, x, y, kind = trial.kind) {
  return {trial, x, y, kind: (hasValue(trial) && roleOf(trial)) || kind};
}

/** Turns a mark into an arrow if its position `at` is off the scale, so that it cannot mislead. */
function withOffScaleKind(mark, at) {
  return isOffScale(at) ? {...mark, kind: at > 1 ? 'above' : 'below'} : mark;
}

/** Returns a trial's mark for a plot whose y axis is the objective. */
function valueMark(frame, trial, x) {
  if (!hasValue(trial)) return trialMark(trial, x, frame.noValueY);
  const at = valueScale.at(trial.value);
  return withOffScaleKind(trialMark(trial, x, frame.y(at)), at);
}

/** Draws all marks of one kind as a single path, which stays fast with thousands of marks. */
function drawMarks(marks, largest = 4) {
  const radius = largest * (marks.length > 1000 ? 0.375 : marks.length > 200 ? 0.625 : 1);
  const paths = [...groupBy(marks, mark => mark.kind)]
    .sort(([a], [b]) => layerOf(a) - layerOf(b))
    .map(([kind, group]) => {
      const outline = markOutline(kind, kind in SHAPES ? largest : radius);
      return svgPath(`mark ${kind}`, outlinesAt(group, outline));
    });
  return svg('g', {class: marks.length > 200 ? 'marks dense' : 'marks'}, paths);
}

/** Returns a position on the scale. Trials that share a choice get small, repeatable offsets. */
function jitteredPosition(scale, text, trial, stride = 0.618034) {
  const spread = scale.choices && !roleOf(trial) ? (trials.length > 200 ? 0.7 : 0.36) : 0;
  return (
    scale.at(text) + (spread * (((trial.number * stride) % 1) - 0.5)) / (scale.choices?.length ?? 1)
  );
}

function icon(kind) {
  const shape = kind.startsWith('line ')
    ? segment(kind, -8, 0, 8, 0)
    : svgPath(`mark ${kind}`, `M0 0${markOutline(kind, 4.6)}`);
  return svg('svg', {class: 'icon', viewBox: '-8 -8 16 16', 'aria-hidden': 'true'}, shape);
}

/** Returns a legend. Each entry is a [kind, text] pair or a DOM node. */
function legend(entries) {
  const nodeOf = entry =>
    Array.isArray(entry) ? html('span', {}, icon(entry[0]), entry[1]) : entry;
  return html('div', {class: 'legend'}, entries.filter(Boolean).map(nodeOf));
}
/** Returns the legend entries for the kinds that occur among the marks. */
function legendEntries(marks) {
  const present = new Set(marks.map(mark => mark.kind));
  return ['best', 'baseline', ...KINDS, 'above', 'below']
    .filter(kind => present.has(kind))
    .map(kind => [kind, kind === 'above' || kind === 'below' ? 'off the scale' : kind]);
}

/** Returns the legend entry that shows the shades from the worst value to the best. */
function shadeLegend() {
  const alike = formatNumber(ranked[0].value, 4) === formatNumber(ranked.at(-1).value, 4);
  const digits = alike ? objective.digits : 4;
  const shades = range(SHADES)
    .reverse()
    .map(index => html('i', {class: `shade${index}`}));
  return html(
    'span',
    {class: 'ramp'},
    `${titleOf(objective)}: worse (${formatNumber(ranked.at(-1).value, digits)})`,
    html('span', {}, shades),
    `better (${formatNumber(ranked[0].value, digits)})`,
  );
}

const scaleNote = scale => (scale.log ? ' (log scale)' : '');
