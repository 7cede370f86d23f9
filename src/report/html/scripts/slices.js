// The slice plots: the objective against each parameter.

const MIN_TRIALS_FOR_MEDIANS = 100;
const INITIAL_SLICES = 12;

/** Draws the median value for each choice, or for each bin of the range. */
function drawMedians(frame, {scale, valueIn}, measured) {
  const bins = scale.choices?.length ?? clamp(Math.floor(measured.length / 40), 3, 16);
  const points = [
    ...groupBy(measured, trial => Math.floor(scale.at(valueIn(trial)) * bins)).values(),
  ]
    .filter(group => group.length >= 5)
    .map(group => [
      frame.x(median(group.map(trial => scale.at(valueIn(trial))))),
      frame.y(valueScale.at(median(group.map(trial => trial.value)))),
    ])
    .sort((a, b) => a[0] - b[0]);
  const half = (0.38 * (frame.right - frame.left)) / bins;
  const dash = ([x, y]) => segmentPath(x - half, y, x + half, y);
  const d = scale.choices ? points.map(dash).join('') : polyline(points);
  return points.length > 0 && svgPath('line median', d);
}

function drawSlice(parameter, present, width) {
  const {scale, valueIn, name} = parameter;
  const frame = plot(width, ranked.length > 1 ? 238 : 138, {
    x: scale,
    y: valueScale,
    yTitle: titleOf(objective),
    noValueRow: ranked.length < trials.length,
    description: `The ${objective.name} against ${name}`,
  });
  const measured = present.filter(hasValue);
  addMarks(
    frame.node,
    present.map(trial =>
      valueMark(frame, trial, frame.x(jitteredPosition(scale, valueIn(trial), trial))),
    ),
    3.6,
  );
  if (measured.length >= MIN_TRIALS_FOR_MEDIANS) {
    const named = frame.node.querySelector('.mark.baseline, .mark.best');
    const medians = drawMedians(frame, parameter, measured);
    if (medians) (named ?? frame.node.lastChild).before(medians);
  }
  return frame.node;
}

/** Plots the settings against the trial number, for a study in which no trial has a value. */
function drawSettingsOnly({scale, valueIn, name}, present, width) {
  const y = numberScale(trials[0].number, trials.at(-1).number, {integer: true, pad: 0.06});
  const frame = plot(width, 170, {x: scale, y, description: `The trials along ${name}`});
  return addMarks(
    frame.node,
    present.map(trial =>
      trialMark(trial, frame.x(scale.at(valueIn(trial))), frame.y(y.at(trial.number))),
    ),
    3.6,
  );
}

function slice(parameter) {
  const present = trials.filter(trial => parameter.valueIn(trial) != null);
  const conditions = parameter.when.map(
    ({parent, values}) => `${parent} is ${values.join(' or ')}`,
  );
  const facts = [
    parameter.scale.log && 'log scale',
    parameter.share != null &&
      parameters.length > 1 &&
      `importance ${formatImportance(parameter.share)}`,
  ];
  const share = `${formatCount(present.length)} of ${pluralize(trials.length, 'trial')}`;
  const draw = ranked.length ? drawSlice : drawSettingsOnly;
  return html(
    'figure',
    {},
    html(
      'figcaption',
      {},
      html('span', {class: 'name'}, parameter.name),
      html('small', {}, joinPresent(facts, ' · ')),
    ),
    present.length
      ? figure(width => draw(parameter, present, width))
      : emptyMessage('No trial uses this parameter.'),
    conditions.length > 0 && note(`Used only when ${conditions.join(' and ')}: ${share}.`),
  );
}

function showSlices() {
  if (!trials.length) return emptyMessage(whyNoValues);
  const grid = html(
    'div',
    {class: `slices of${Math.min(parameters.length, 5)}`},
    byImportance.slice(0, INITIAL_SLICES).map(slice),
  );
  return [
    lead(
      ranked.length
        ? `The ${objective.name} against each parameter; ${whichIsBetter}.` +
            (parameters.length > 1 ? ' The other parameters vary too.' : '')
        : 'No trial has a value, so these plots show the settings that were tried, by trial number.',
    ),
    grid,
    showAllButton(byImportance, INITIAL_SLICES, rest => append(grid, rest.map(slice))),
    legend([
      ...legendEntries(trials.map(trial => trialMark(trial))),
      ranked.length >= MIN_TRIALS_FOR_MEDIANS && ['line median', 'median'],
    ]),
  ];
}
