// Each trial's value in the order in which they began, and the best so far.

/** The trials that were the best when they came, without those that are disqualified. */
function records() {
  const found = [];
  for (const trial of trials.filter(one => hasValue(one) && !one.objection)) {
    if (!found.length || lossOf(trial.value) < lossOf(found.at(-1).value)) found.push(trial);
  }
  return found;
}

function drawHistory(width) {
  const x = numberScale(trials[0].number, trials.at(-1).number, {integer: true, pad: 0.025});
  const frame = plot(width, trials.length === 1 ? 140 : width < 500 ? 260 : 320, {
    x,
    y: valueScale,
    xTitle: 'trial',
    yTitle: `${titleOf(objective)}, ${whichIsBetter}${scaleNote(valueScale)}`,
    lane: ranked.length < trials.length,
    description: `The ${objective.name} of each trial`,
  });
  const place = trial => valueMark(frame, trial, frame.x(x.at(trial.number)));
  const marks = trials.map(place);
  const steps = trials.length > 1 ? records().map(place) : [];
  const level =
    baseline && trials.length > 1 && place(baseline).kind === roleOf(baseline) && place(baseline);
  const far = ranked
    .filter(trial => isOffScale(valueScale.at(trial.value)))
    .map(trial => trial.value);
  const ends = [...new Set([least(far), greatest(far)])].map(value => formatNumber(value, 4));
  if (level) add(frame.node, segment('line level', frame.left, level.y, frame.right, level.y));
  if (steps.length > 0) {
    const start = polyline([[steps[0].x, steps[0].y]]);
    const stairs = steps.map(step => `H${pixels(step.x)}V${pixels(step.y)}`).join('');
    add(frame.node, svgPath('line best', `${start}${stairs}H${frame.right}`));
  }
  const offScale = `${counted(far.length, 'value')} (${ends.join(' to ')})`;
  return [
    addMarks(frame.node, marks),
    legend([...keysOf(marks), steps.length > 0 && ['line best', 'best so far']]),
    far.length > 0 && note(`Off the scale, so that the rest can be told apart: ${offScale}.`),
  ];
}

function showHistory(section) {
  if (!ranked.length) return nothing(whyNoValues);
  if (valueScales.size > 1) {
    addControls(
      section,
      switcher('Scale of the values', [...valueScales.keys()], 0, index => {
        valueScale = [...valueScales.values()][index];
        drawFigures([...figures.keys()]);
      }),
    );
  }
  return [
    lead(
      'Each trial in the order in which it began.',
      confirmation && 'These are first runs; the repeats are in the answer above.',
    ),
    figure(drawHistory),
  ];
}
