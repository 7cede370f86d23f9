// The plot of the values that `confirm` measured for each finalist.

/** Returns the tooltip for one of a finalist's values. */
function repeatTip({trial, values, repeats}, index) {
  const run = trial.runs.findLast(one => one.repeat && one.repeat === repeats[index]);
  return [
    html('b', {}, run ? runName(run) : `A trial like trial ${trial.number}`, roleBadge(trial)),
    definitionList([[objective.name, formatValue(values[index])], ...metricFacts(run?.metrics)]),
    disqualificationNote(trial),
  ];
}

function drawFinalists(width) {
  const {finalists} = confirmation;
  const values = finalists.flatMap(one => one.values);
  const names = finalists.map(one => `trial ${one.trial.number}`);
  const x = numberScale(minOf(values), maxOf(values));
  const y = choiceScale(names.toReversed());
  const frame = plot(width, 56 + 28 * finalists.length, {
    x,
    y,
    xTitle: titleOf(objective),
    description: 'The repeats of each finalist',
  });
  const at = (value, index) => [frame.x(x.at(value)), frame.y(y.at(names[index]))];
  const means = finalists.map(({values: repeats}, index) => {
    const [px, py] = at(mean(repeats), index);
    return repeats.length > 0 && segment('line median', px, py - 10, px, py + 10);
  });
  return addMarks(
    append(frame.node, means),
    finalists.flatMap((finalist, row) =>
      finalist.values.map((value, index) => ({
        ...trialMark(
          finalist.trial,
          ...at(value, row),
          finalist.disqualification ? 'disqualified' : 'complete',
        ),
        tip: repeatTip(finalist, index),
      })),
    ),
    4.6,
  );
}

function confirmationBlock() {
  const {settledByTrials} = confirmation;
  return html(
    'div',
    {class: 'repeats'},
    html('h3', {}, settledByTrials ? 'Trials that count as repeats' : 'Run again'),
    confirmation.finalists.some(one => one.values.length) && [
      figure(drawFinalists),
      note(
        `Each mark is a ${settledByTrials ? 'trial' : 'repeat'}, and each vertical line is a mean.`,
        confirmation.hasWinner && 'The values above are these means.',
        settledByTrials &&
          metrics.length > 0 &&
          'The metrics come only from the best and baseline trials.',
      ),
    ],
    confirmation.finalists
      .filter(one => one.disqualification)
      .map(({trial, disqualification}) =>
        note(`Trial ${trial.number} is disqualified and cannot be the best: ${disqualification}.`),
      ),
  );
}
