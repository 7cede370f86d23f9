// The parallel coordinates plot: each trial is a line through its value, settings and metrics.

const MAX_LINES = 3000;

/** Each axis has a `name`, a `scale`, and `at(trial)`, which is null if the trial has no value. */
function parallelAxes() {
  const axis = (name, scale, valueIn) => ({
    name,
    scale,
    at: trial => (valueIn(trial) == null ? null : clamp(scale.at(valueIn(trial)), 0, 1)),
  });
  const parameterAxis = ({name, scale, valueIn}) => ({
    name,
    scale,
    at: trial =>
      valueIn(trial) == null
        ? null
        : scale.at(valueIn(trial)) +
          (jitteredPosition(scale, valueIn(trial), trial) - scale.at(valueIn(trial))) / 4,
  });
  const metricAxes = metrics.flatMap(metric => {
    const values = ranked.map(metric.valueIn).filter(value => value != null);
    const bounds = [metric.min, metric.max].filter(bound => bound != null);
    return values.length
      ? [{...axis(titleOf(metric), robustScale(values, bounds), metric.valueIn), bounds}]
      : [];
  });
  return [
    axis(titleOf(objective), valueScale, trial => trial.value),
    ...byImportance.map(parameterAxis),
    ...metricAxes,
  ];
}

/** Lets the mouse select a range on an axis. `changed` gets it in pixels, or null on a click. */
function brush(x, top, bottom, changed) {
  const shown = svg('rect', {class: 'brush', x: x - 7, width: 14, height: 0, rx: 3});
  let from = null;
  const yOf = event => clamp(pointerPosition(shown.ownerSVGElement, event)[1], top, bottom);
  const update = event => {
    const [low, high] = [from, yOf(event)].sort(ascending);
    populate(shown, {y: low, height: high - low > 3 ? high - low : 0}, []);
    changed(high - low > 3 ? [low, high] : null);
  };
  return [
    shown,
    svg('rect', {
      class: 'grip',
      x: x - 12,
      y: top,
      width: 24,
      height: bottom - top,
      onpointerdown(event) {
        if (event.pointerType !== 'mouse') return;
        from = yOf(event);
        event.target.setPointerCapture(event.pointerId);
        update(event);
      },
      onpointermove: event => from != null && update(event),
      onlostpointercapture: () => (from = null),
      onclick: event => event.stopPropagation(),
    }),
  ];
}

function drawParallel(shown, available) {
  const axes = parallelAxes();
  const wanted = clamp(
    maxOf(axes.map(axis => textWidth(axis.name))) + 16,
    76,
    available < 500 ? 110 : 180,
  );
  const gap = Math.floor(Math.max(wanted, available / axes.length));
  const ends = Math.min(gap / 2, 90);
  const width = Math.max(available, gap * axes.length);
  const hasAbsent = axes.map(axis => shown.some(trial => axis.at(trial) == null));
  const [top, bottom] = [32, 332];
  const absentY = bottom + 26;
  const floor = hasAbsent.includes(true) ? absentY + 10 : bottom + 6;
  const x = index => ends + (index * (width - 2 * ends)) / (axes.length - 1);
  const y = at => (at == null ? absentY : bottom - at * (bottom - top));
  const lines = shown
    .toReversed()
    .sort((a, b) => layerOf(roleOf(a)) - layerOf(roleOf(b)))
    .map(trial => {
      const points = axes.map((axis, index) => [x(index), y(axis.at(trial))]);
      const kind = roleOf(trial) ?? (trial.disqualification ? 'disqualified' : shadeOf(trial.rank));
      return {trial, points, node: svgPath(`line ${kind}`, polyline(points))};
    });
  const intervals = new Map();
  const passes = ({points}) =>
    [...intervals].every(
      ([index, interval]) =>
        !interval || (points[index][1] >= interval[0] && points[index][1] <= interval[1]),
    );
  const drawAxis = (axis, index) => {
    const labelWidth = index === 0 || index === axes.length - 1 ? 2 * ends : gap;
    const tick = ({at, text}) =>
      label(
        text,
        {class: 'end halo', x: x(index) - 6, y: y(at) + 4},
        index === 0 ? Infinity : gap - 20,
      );
    return svg(
      'g',
      {class: 'axis'},
      label(axis.name, {class: 'title middle', x: x(index), y: 14}, labelWidth - 12),
      segment('spine', x(index), top, x(index), bottom),
      thinTicks(axis.scale.ticks(5), bottom - top, 15).ticks.map(one => [
        segment('spine', x(index) - 3, y(one.at), x(index), y(one.at)),
        tick(one),
      ]),
      hasAbsent[index] && tick({at: null, text: 'absent'}),
      axis.bounds
        ?.map(axis.scale.at)
        .map(at => segment('line bound', x(index) - 4, y(at), x(index) + 14, y(at))),
      brush(x(index), top - 4, floor, interval => {
        intervals.set(index, interval);
        for (const line of lines) line.node.classList.toggle('dimmed', !passes(line));
      }),
    );
  };
  const node = append(
    svgCanvas(width, floor, 'Each trial as a line through its settings'),
    svg(
      'g',
      {class: `lines ${shown.length > 400 ? 'dense' : shown.length > 60 ? 'many' : ''}`},
      lines.map(line => line.node),
    ),
    axes.map(drawAxis),
  );
  return [
    html(
      'div',
      {class: 'scroller', tabindex: width > available && 0},
      makeInspectable(node, (px, py) => lineAt(lines.filter(passes), px, py)),
    ),
    width > available && note(`Scroll sideways for all ${axes.length} axes.`),
  ];
}

function showParallel() {
  if (!ranked.length) return emptyMessage(whyNoValues);
  const every = Math.ceil(ranked.length / MAX_LINES);
  const shown = ranked.filter(
    (trial, index) => index % every === 0 || index < 100 || roleOf(trial),
  );
  return [
    append(
      lead(
        'Each line is a trial with a value.',
        'A parameter matters if the better lines bunch together on its axis.',
      ),
      html(
        'span',
        {class: 'with-mouse'},
        ' Drag along an axis to filter the lines, and click the axis to clear the filter.',
      ),
    ),
    figure(width => drawParallel(shown, width)),
    legend([
      ranked.length > 1 && shadeLegend(),
      best && ['line best', 'best'],
      comparesWithBaseline && ['line baseline', 'baseline'],
      shown.some(trial => trial.disqualification) && ['line disqualified', 'disqualified'],
      metrics.some(boundsText) && ['line bound', 'bound'],
    ]),
    every > 1 && note(`The plot shows the 100 best trials and one in ${every} of the rest.`),
  ];
}
