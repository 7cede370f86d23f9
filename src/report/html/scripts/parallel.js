// Each trial as a line through its settings, its metrics and its value.

const MOST_LINES = 3000;

/** Each axis has a `name`, a `scale`, and `at(trial)`, which is null where the trial lacks it. */
function parallelAxes() {
  const axis = (name, scale, of) => ({
    name,
    scale,
    at: trial => (of(trial) == null ? null : clamp(scale.at(of(trial)), 0, 1)),
  });
  const parameterAxis = ({name, scale, of}) => ({
    name,
    scale,
    at: trial =>
      of(trial) == null
        ? null
        : scale.at(of(trial)) + (placeOn(scale, of(trial), trial) - scale.at(of(trial))) / 4,
  });
  const metricAxes = metrics.flatMap(metric => {
    const values = ranked.map(metric.of).filter(value => value != null);
    const bounds = [metric.min, metric.max].filter(bound => bound != null);
    return values.length
      ? [{...axis(titleOf(metric), fittedScale(values, bounds), metric.of), bounds}]
      : [];
  });
  return [
    axis(titleOf(objective), valueScale, trial => trial.value),
    ...byImportance.map(parameterAxis),
    ...metricAxes,
  ];
}

/** Lets the mouse drag out a stretch of an axis, and tells it in pixels; null for a plain click. */
function brush(x, top, bottom, changed) {
  const shown = svg('rect', {class: 'brush', x: x - 7, width: 14, height: 0, rx: 3});
  let from = null;
  const yOf = event => clamp(pointIn(shown.ownerSVGElement, event)[1], top, bottom);
  const update = event => {
    const [low, high] = [from, yOf(event)].sort(ascending);
    fill(shown, {y: low, height: high - low > 3 ? high - low : 0}, []);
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

function drawParallel(shown, room) {
  const axes = parallelAxes();
  const wanted = clamp(
    greatest(axes.map(axis => widthOf(axis.name))) + 16,
    76,
    room < 500 ? 110 : 180,
  );
  const gap = Math.floor(Math.max(wanted, room / axes.length));
  const ends = Math.min(gap / 2, 90);
  const width = Math.max(room, gap * axes.length);
  const lacking = axes.map(axis => shown.some(trial => axis.at(trial) == null));
  const [top, bottom] = [32, 332];
  const absentY = bottom + 26;
  const floor = lacking.includes(true) ? absentY + 10 : bottom + 6;
  const x = index => ends + (index * (width - 2 * ends)) / (axes.length - 1);
  const y = at => (at == null ? absentY : bottom - at * (bottom - top));
  const lines = shown
    .toReversed()
    .sort((a, b) => layerOf(roleOf(a)) - layerOf(roleOf(b)))
    .map(trial => {
      const points = axes.map((axis, index) => [x(index), y(axis.at(trial))]);
      const kind = roleOf(trial) ?? (trial.objection ? 'excluded' : shadeOf(trial.rank));
      return {trial, points, node: svgPath(`line ${kind}`, polyline(points))};
    });
  const stretches = new Map();
  const passes = ({points}) =>
    [...stretches].every(
      ([index, stretch]) =>
        !stretch || (points[index][1] >= stretch[0] && points[index][1] <= stretch[1]),
    );
  const drawAxis = (axis, index) => {
    const labelRoom = index === 0 || index === axes.length - 1 ? 2 * ends : gap;
    const tick = ({at, text}) =>
      label(
        text,
        {class: 'end halo', x: x(index) - 6, y: y(at) + 4},
        index === 0 ? Infinity : gap - 20,
      );
    return svg(
      'g',
      {class: 'axis'},
      label(axis.name, {class: 'title middle', x: x(index), y: 14}, labelRoom - 12),
      segment('spine', x(index), top, x(index), bottom),
      thinned(axis.scale.ticks(5), bottom - top, 15).ticks.map(one => [
        segment('spine', x(index) - 3, y(one.at), x(index), y(one.at)),
        tick(one),
      ]),
      lacking[index] && tick({at: null, text: 'absent'}),
      axis.bounds
        ?.map(axis.scale.at)
        .map(at => segment('line bound', x(index) - 4, y(at), x(index) + 14, y(at))),
      brush(x(index), top - 4, floor, stretch => {
        stretches.set(index, stretch);
        for (const line of lines) line.node.classList.toggle('dimmed', !passes(line));
      }),
    );
  };
  const node = add(
    canvasOf(width, floor, 'Each trial as a line through its settings'),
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
      {class: 'scroller', tabindex: width > room && 0},
      inspect(node, (px, py) => lineAt(lines.filter(passes), px, py)),
    ),
    width > room && note(`Scroll sideways for all ${axes.length} axes.`),
  ];
}

function showParallel() {
  if (!ranked.length) return nothing(whyNoValues);
  const every = Math.ceil(ranked.length / MOST_LINES);
  const shown = ranked.filter(
    (trial, index) => index % every === 0 || index < 100 || roleOf(trial),
  );
  return [
    add(
      lead('Each line is a trial with a value. Where the better lines gather, a setting matters.'),
      html(
        'span',
        {class: 'with-mouse'},
        ' Drag along an axis to pick out lines; click it to undo.',
      ),
    ),
    figure(width => drawParallel(shown, width)),
    legend([
      ranked.length > 1 && shadeKey(),
      best && ['line best', 'best'],
      comparesWithBaseline && ['line baseline', 'baseline'],
      shown.some(trial => trial.objection) && ['line excluded', KINDS.excluded],
      metrics.some(boundsText) && ['line bound', 'bound'],
    ]),
    every > 1 && note(`The 100 best are shown, and one in ${every} of the rest.`),
  ];
}
