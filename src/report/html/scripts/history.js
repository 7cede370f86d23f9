// The History plot: each trial's value in the order of starting, and the best value so far.

/** Returns the trials that improved on all earlier ones, ignoring disqualified trials. */
function bestSoFar() {
  const found = [];
  for (const trial of trials.filter(one => hasValue(one) && !one.disqualification)) {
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
    noValueRow: ranked.length < trials.length,
    description: `The ${objective.name} of each trial`,
  });
  const markFor = trial => valueMark(frame, trial, frame.x(x.at(trial.number)));
  const marks = trials.map(markFor);
  const steps = trials.length > 1 ? bestSoFar().map(markFor) : [];
  const baselineMark =
    baseline &&
    trials.length > 1 &&
    markFor(baseline).kind === roleOf(baseline) &&
    markFor(baseline);
  const outliers = ranked
    .filter(trial => isOffScale(valueScale.at(trial.value)))
    .map(trial => trial.value);
  const ends = [...new Set([minOf(outliers), maxOf(outliers)])].map(value =>
    formatNumber(value, 4),
  );
  if (baselineMark)
    append(
      frame.node,
      segment('line reference', frame.left, baselineMark.y, frame.right, baselineMark.y),
    );
  if (steps.length > 0) {
    const start = polyline([[steps[0].x, steps[0].y]]);
    const stairs = steps.map(step => `H${roundPixels(step.x)}V${roundPixels(step.y)}`).join('');
    append(frame.node, svgPath('line best', `${start}${stairs}H${frame.right}`));
  }
  const offScale = `${pluralize(outliers.length, 'value')} (${ends.join(' to ')})`;
  return [
    addMarks(frame.node, marks),
    legend([...legendEntries(marks), steps.length > 0 && ['line best', 'best so far']]),
    outliers.length > 0 &&
      note(`The scale leaves out ${offScale} to keep the other values readable.`),
  ];
}

function showHistory(section) {
  if (!ranked.length) return emptyMessage(whyNoValues);
  if (valueScales.size > 1) {
    addControls(
      section,
      buttonGroup('Scale of the values', [...valueScales.keys()], 0, index => {
        valueScale = [...valueScales.values()][index];
        drawFigures([...figures.keys()]);
      }),
    );
  }
  return [
    lead(
      'The trials in the order in which they started.',
      confirmation && 'These are first runs. The repeats are shown at the top of the page.',
    ),
    figure(drawHistory),
  ];
}
