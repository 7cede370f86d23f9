// The learning curves: how the objective and the metrics changed during each run.

/** The button text and axis title for each source of the objective's curves. */
const CURVE_SOURCES = {
  smoothed: ['running average', `${titleOf(objective)}, running average`],
  stored: [objective.name, `${titleOf(objective)} so far`],
  values: [objective.name, `${titleOf(objective)} at each reading`],
  readings: ['reading', 'each reading, before objective.value is computed'],
};

const isStored = ({source}) => source === 'smoothed' || source === 'stored';

/** Only the curves stored for `stop_early` use the step numbers that the log prints. */
const stepName = series => (isStored(series) && objective.hasSteps ? 'step' : 'reading');

function curveTitle({name, source}) {
  return CURVE_SOURCES[source]?.[1] ?? titleOf(metrics.find(metric => metric.name === name));
}

/** Returns a curve's path data, with a gap wherever a value is not finite. */
function lineWithGaps(points) {
  return points
    .map(([x, y], index) =>
      y == null
        ? ''
        : `${points[index - 1]?.[1] == null ? 'M' : 'L'}${roundPixels(x)} ${roundPixels(y)}`,
    )
    .join('');
}

/** Returns one reading's tooltip. With `stop_early`, it shows the running average too. */
function readingTip(series, trial, step) {
  const facts = study.curves.series
    .filter(one => one === series || (isStored(one) && isStored(series)))
    .map(one => {
      const {steps, values} = one.lines.find(line => line.trial === trial.number);
      return [curveTitle(one), formatNumber(values[steps.indexOf(step)])];
    });
  return [
    html('b', {}, `Trial ${trial.number}, ${stepName(series)} ${step}`, roleBadge(trial)),
    definitionList([...facts, ...settingsOf(trial, byImportance).slice(0, 8)]),
    trial.kind === 'pruned' && note(`Pruned: ${trial.run.message}.`),
    disqualificationNote(trial),
  ];
}

function drawCurves(series, width) {
  const finite = lines => lines.flatMap(line => line.values).filter(value => value != null);
  const values = finite(series.lines);
  if (!values.length) return emptyMessage('None of the readings is a finite number.');
  const x = numberScale(
    minOf(series.lines.map(line => line.steps[0])),
    maxOf(series.lines.map(line => line.steps.at(-1))),
    {integer: true, pad: 0.015},
  );
  const extremes = series.lines
    .map(line => finite([line]))
    .filter(group => group.length)
    .flatMap(group => [minOf(group), maxOf(group)]);
  const y = robustScale(
    extremes,
    finite(series.lines.filter(line => line.trial === best?.number)).slice(-1),
  );
  const frame = plot(width, width < 500 ? 280 : 340, {
    x,
    y,
    xTitle: stepName(series),
    yTitle: curveTitle(series) + scaleNote(y),
    description: 'The readings of each trial',
  });
  const lines = series.lines
    .toReversed()
    .map(({trial: number, steps, values: readings}) => {
      const trial = trialsByNumber.get(number);
      const all = steps.map((step, index) => [
        frame.x(x.at(step)),
        readings[index] == null ? null : frame.y(y.at(readings[index])),
      ]);
      const kind = roleOf(trial) ?? (trial.kind === 'complete' ? shadeOf(trial.rank) : trial.kind);
      return {
        trial,
        kind,
        d: lineWithGaps(all),
        points: all.filter(point => point[1] != null),
        steps: steps.filter((_, index) => readings[index] != null),
        endsAt: y.at(readings.findLast(value => value != null)),
      };
    })
    .filter(line => line.points.length);
  const ends = lines
    .filter(({trial}) => !hasValue(trial) || roleOf(trial) || trial.disqualification)
    .map(({trial, points, endsAt}) => withOffScaleKind(trialMark(trial, ...points.at(-1)), endsAt));
  const find = (px, py) => {
    const end = nearest(ends, mark => Math.hypot(mark.x - px, mark.y - py), 10);
    const trial = (end ?? lineAt(lines, px, py))?.trial;
    if (!trial) return null;
    const {points, steps} = lines.find(line => line.trial === trial);
    const index = nearest(range(points.length), i => Math.abs(points[i][0] - px), Infinity);
    const outline = polyline(points) + polyline([points[index]]) + SHAPES.dot(5);
    return {trial, outline, tip: readingTip(series, trial, steps[index])};
  };
  const paths = lines.map(({kind, d}) => svgPath(`line ${kind}`, d));
  append(
    frame.node,
    svg('g', {class: lines.length > 60 ? 'lines many' : 'lines'}, paths),
    drawMarks(ends, 3.6),
  );
  const truncated = series.lines.filter(line => line.truncated).length;
  const isThinned =
    !isStored(series) && series.lines.some(({steps}) => steps.length < steps.at(-1));
  const {missingLogs} = study.curves;
  return [
    makeInspectable(frame.node, find),
    legend([ranked.length > 1 && shadeLegend(), ...legendEntries(ends)]),
    note(
      series.source === 'smoothed' &&
        'stop_early compares this average, which covers the last quarter of the run so far. ' +
          'A pruned trial’s note quotes it.',
      series.source === 'stored' &&
        'A pruned trial’s note quotes the running average of this curve, which has its own button.',
      series.lines.length < trials.length &&
        `The plot shows ${series.lines.length} of the ${pluralize(trials.length, 'trial')}.`,
      study.curves.sampled &&
        'It is limited to the baseline, the best trials and a sample of the rest.',
      isThinned && 'A long curve shows only some of its readings, evenly spaced.',
      truncated > 0 && `Only the start was read of ${pluralize(truncated, 'very long log')}.`,
      missingLogs > 0 && `Missing from ${study.logs}: ${pluralize(missingLogs, 'log')}.`,
      values.some(value => isOffScale(y.at(value))) &&
        'Readings that are off the scale are drawn at its edge.',
    ),
  ];
}

function whyNoCurves() {
  if (!trials.length) return whyNoValues;
  if (study.curves.missingLogs)
    return `The logs that contain the curves are missing from ${study.logs}.`;
  if (!objective.regex && !metrics.length)
    return 'The objective is measured once, when a job has ended.';
  return 'A curve needs at least two readings, and no log that was read has two.';
}

function showCurves(section) {
  const {series} = study.curves;
  if (!series.length) return emptyMessage(whyNoCurves());
  let [chosen] = series;
  const box = figure(width => drawCurves(chosen, width));
  if (series.length > 1) {
    const names = series.map(one => one.name || CURVE_SOURCES[one.source][0]);
    const choose = index => {
      chosen = series[index];
      drawFigures([box]);
    };
    addControls(section, buttonGroup('What to show', names, 0, choose));
  }
  return [lead('How each trial’s readings changed while it ran.'), box];
}
