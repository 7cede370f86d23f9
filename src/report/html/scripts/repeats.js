// The values that `confirm` measured.

function drawFinalists(width) {
  const finalists = confirmation.finalists.map(one => ({
    ...one,
    trial: trialsByNumber.get(one.trial),
  }));
  const values = finalists.flatMap(one => one.values);
  const names = finalists.map(one => `trial ${one.trial.number}`);
  const x = numberScale(least(values), greatest(values));
  const y = choiceScale(names.toReversed());
  const frame = plot(width, 38 + 28 * finalists.length, {
    x,
    y,
    description: 'The repeats of each finalist',
  });
  const at = (value, index) => [frame.x(x.at(value)), frame.y(y.at(names[index]))];
  const means = finalists.map(({values: repeats}, index) => {
    const [px, py] = at(sum(repeats) / repeats.length, index);
    return repeats.length > 0 && segment('line median', px, py - 10, px, py + 10);
  });
  return addMarks(
    add(frame.node, means),
    finalists.flatMap(({trial, values: repeats, flaw}, index) =>
      repeats.map(value => markOf(trial, ...at(value, index), flaw ? 'excluded' : 'complete')),
    ),
    4.6,
  );
}

function repeatsPart() {
  return html(
    'div',
    {class: 'repeats'},
    html('h3', {}, 'Run again'),
    confirmation.finalists.some(one => one.values.length) && [
      figure(drawFinalists),
      note(
        'Each mark is a repeat, and each upright line their mean.',
        confirmation.hasWinner && 'The values above are these means.',
      ),
    ],
    confirmation.finalists
      .filter(one => one.flaw)
      .map(one => note(`Trial ${one.trial} cannot be the best: ${one.flaw}.`)),
  );
}
