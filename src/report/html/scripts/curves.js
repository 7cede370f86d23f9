// How the objective and the metrics went during the runs.

const CURVE_SOURCES = {
  stored: 'the value so far, as stop_early saw it',
  values: 'the value at each reading',
  readings: 'each reading, before objective.value is worked out',
};

/** A curve's path, with a gap wherever it is not finite. */
function brokenLine(points) {
  return points
    .map(([x, y], index) =>
      y == null ? '' : `${points[index - 1]?.[1] == null ? 'M' : 'L'}${pixels(x)} ${pixels(y)}`,
    )
    .join('');
}

function drawCurves(series, width) {
  const finite = lines => lines.flatMap(line => line.values).filter(value => value != null);
  const values = finite(series.lines);
  if (!values.length) return nothing('None of the readings is a finite number.');
  const x = numberScale(
    least(series.lines.map(line => line.steps[0])),
    greatest(series.lines.map(line => line.steps.at(-1))),
    {integer: true, pad: 0.015},
  );
  const extremes = series.lines
    .map(line => finite([line]))
    .filter(some => some.length)
    .flatMap(some => [least(some), greatest(some)]);
  const y = fittedScale(
    extremes,
    finite(series.lines.filter(line => line.trial === best?.number)).slice(-1),
  );
  const frame = plot(width, width < 500 ? 280 : 340, {
    x,
    y,
    xTitle: 'reading',
    yTitle: (series.name || CURVE_SOURCES[series.source]) + scaleNote(y),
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
      return {trial, kind, d: brokenLine(all), points: all.filter(point => point[1] != null)};
    })
    .filter(line => line.points.length);
  const ends = lines
    .filter(({trial}) => !hasValue(trial) || roleOf(trial))
    .map(({trial, points}) => markOf(trial, ...points.at(-1)));
  add(
    frame.node,
    svg(
      'g',
      {class: lines.length > 60 ? 'lines many' : 'lines'},
      lines.map(({kind, d}) => svg('path', {class: `line ${kind}`, d})),
    ),
    drawMarks(ends, 3.6),
  );
  const cut = series.lines.filter(line => line.cut).length;
  const thin =
    series.source !== 'stored' && series.lines.some(({steps}) => steps.length < steps.at(-1));
  const {missingLogs} = study.curves;
  return [
    inspect(frame.node, (px, py) => lineAt(lines, px, py)),
    legend([ranked.length > 1 && shadeKey(), ...keysOf(ends)]),
    note(
      series.lines.length < trials.length &&
        `Curves of ${series.lines.length} of the ${counted(trials.length, 'trial')}.`,
      study.curves.sampled &&
        'Only the best, the baseline, the leaders and a sample of the rest were read.',
      thin && 'A long curve shows only some of its readings, evenly spaced.',
      cut > 0 && `Only the start was read of ${counted(cut, 'very long log')}.`,
      missingLogs > 0 && `Missing from ${study.logs}: ${counted(missingLogs, 'log')}.`,
      values.some(value => isOffScale(y.at(value))) && 'Readings off the scale run along its edge.',
    ),
  ];
}

function whyNoCurves() {
  if (!trials.length) return whyNoValues;
  if (study.curves.missingLogs)
    return `The logs that they are read from are missing from ${study.logs}.`;
  if (!objective.regex && !metrics.length)
    return 'The objective is measured once, when a job has ended.';
  return 'No log that was read has two readings or more.';
}

function showCurves(section) {
  const {series} = study.curves;
  if (!series.length) return add(section, nothing(whyNoCurves()));
  let [chosen] = series;
  const box = figure(width => drawCurves(chosen, width));
  if (series.length > 1) {
    addControls(
      section,
      switcher(
        'What to show',
        series.map(one => one.name || 'objective'),
        0,
        index => {
          chosen = series[index];
          drawFigures([box]);
        },
      ),
    );
  }
  return add(section, lead('How each trial went while it ran.'), box);
}
