// Trial details: a tooltip under the pointer, and a dialog that opens on a click or tap.

const tip = document.getElementById('tip');
const dialog = document.querySelector('dialog');

function definitionList(entries) {
  const pair = ([name, text]) => [html('dt', {}, name), html('dd', {}, text)];
  return html('dl', {}, entries.filter(Boolean).map(pair));
}

function settingsOf(trial, among) {
  return among
    .filter(parameter => parameter.valueIn(trial) != null)
    .map(parameter => [parameter.name, settingText(parameter.valueIn(trial))]);
}

const stateBadge = kind => html('span', {class: 'state'}, icon(kind), kind);
const roleBadge = trial =>
  roleOf(trial) && html('span', {class: `badge ${roleOf(trial)}`}, roleOf(trial));

const disqualificationNote = trial =>
  trial.disqualification &&
  note(`This trial is disqualified and cannot be the best: ${trial.disqualification}.`);

/** Returns a [name, node] pair for each metric. `numbers` is in the order of `metrics`. */
function metricFacts(numbers) {
  return metrics.map((metric, index) => {
    const number = numbers?.[index];
    const kind = breaksBound(metric, number) && 'out-of-bounds';
    return numbers && [metric.name, html('span', {class: kind}, formatMeasure(metric, number))];
  });
}

/** Returns the mean of the trial's repeats, or null if it has none. */
function meanOfRepeats({finalist}) {
  return finalist?.repeats.length ? mean(finalist.values) : null;
}

function trialTip(trial) {
  const repeatMean = meanOfRepeats(trial);
  const settings = settingsOf(trial, byImportance);
  return [
    html('b', {}, `Trial ${trial.number}`, roleBadge(trial)),
    definitionList([
      hasValue(trial) ? [objective.name, formatValue(trial.value)] : ['state', trial.run.state],
      repeatMean != null && ['mean of repeats', formatValue(repeatMean)],
      ...settings.slice(0, 8),
    ]),
    disqualificationNote(trial),
    settings.length > 8 && note(`Click for ${settings.length - 8} more.`),
  ];
}

function runFacts(run) {
  return [
    ['state', stateBadge(run.state)],
    run.value != null && [objective.name, formatValue(run.value)],
    ...metricFacts(run.metrics),
    run.started != null && ['queued for', formatDuration(Math.max(0, run.started - run.submitted))],
    run.started != null && ['ran for', formatDuration(runTime(run))],
    run.node && ['node', run.node],
  ];
}

function runDetails(run) {
  const caveats = run.caveats ?? [];
  const hasNote = run.message && !caveats.some(caveat => run.message.includes(caveat));
  return [
    html('h3', {}, run.trial.runs.length > 1 ? runName(run) : 'Run'),
    definitionList([
      ...runFacts(run),
      hasNote && [run.reason ?? 'note', run.message],
      ...caveats.map(caveat => ['caveat', caveat]),
      ...(run.outputs ?? []).map(path => ['output', path]),
      run.log && ['log', `${study.logs}/${run.log}`],
    ]),
  ];
}

function openTrial(trial) {
  const close = button('Close', () => dialog.close());
  const repeatMean = meanOfRepeats(trial);
  const content = [
    html('h2', {}, `Trial ${trial.number}`, roleBadge(trial), close),
    disqualificationNote(trial),
    definitionList(settingsOf(trial, parameters)),
    repeatMean != null && [
      html('h3', {}, 'Means of the repeats'),
      definitionList([
        [objective.name, formatValue(repeatMean)],
        ...metricFacts(trial.finalist.metrics),
      ]),
    ],
    trial.runs.map(runDetails),
  ];
  tip.hidden = true;
  replaceContent(dialog, html('div', {}, content)).showModal();
}

/** Returns a link that opens the trial's dialog. */
function trialLink(trial, text = `trial ${trial.number}`) {
  return button(text, () => openTrial(trial), {class: 'link'});
}

function showTip(event, content) {
  replaceContent(tip, content).hidden = false;
  const offset = (at, size, available) =>
    Math.max(4, at + 16 + size > available ? at - 16 - size : at + 16);
  tip.style.left = `${offset(event.clientX, tip.offsetWidth, innerWidth - 16)}px`;
  tip.style.top = `${offset(event.clientY, tip.offsetHeight, innerHeight)}px`;
}

function pointerPosition(node, event) {
  const box = node.getBoundingClientRect();
  return [event.clientX - box.left, event.clientY - box.top];
}

/**
 * Gives a plot its tooltip and dialog. `find(x, y)` returns null, or the {trial, outline} at that
 * pixel, with an optional `tip` that replaces the trial's usual tooltip.
 */
function makeInspectable(node, find) {
  const highlight = svg('path', {class: 'highlight'});
  const show = (event, found) => {
    highlight.setAttribute('d', found?.outline ?? '');
    node.classList.toggle('pointing', Boolean(found));
    if (found) showTip(event, found.tip ?? trialTip(found.trial));
    else tip.hidden = true;
  };
  node.onpointermove = event => {
    if (event.pointerType === 'mouse')
      show(event, event.buttons ? null : find(...pointerPosition(node, event)));
  };
  node.onpointerleave = event => show(event, null);
  node.onclick = event => {
    const found = find(...pointerPosition(node, event));
    if (found) openTrial(found.trial);
  };
  return append(node, highlight);
}

function nearest(items, distanceTo, maxDistance) {
  let found = null;
  for (const item of items) {
    const distance = distanceTo(item);
    if (distance <= maxDistance) [found, maxDistance] = [item, distance];
  }
  return found;
}

/** Draws the marks in a plot and makes them inspectable. A mark may have its own `tip`. */
function addMarks(node, marks, radius) {
  return makeInspectable(append(node, drawMarks(marks, radius)), (x, y) => {
    const distanceTo = mark => Math.hypot(mark.x - x, mark.y - y) - (roleOf(mark.trial) ? 5 : 0);
    const mark = nearest(marks, distanceTo, 20);
    return mark && {...mark, outline: `M${mark.x} ${mark.y}${SHAPES.dot(9)}`};
  });
}

/** Finds the line that passes nearest to a pixel. Each line's points run from left to right. */
function lineAt(lines, x, y) {
  const line = nearest(
    lines,
    ({points}) => {
      const next = points.findIndex(point => point[0] >= x);
      if (next < 1) return Infinity;
      const [[x1, y1], [x2, y2]] = [points[next - 1], points[next]];
      return Math.abs((x2 - x1) * (y - y1) - (y2 - y1) * (x - x1)) / Math.hypot(x2 - x1, y2 - y1);
    },
    10,
  );
  return line && {trial: line.trial, outline: polyline(line.points)};
}

dialog.onclick = event => {
  if (event.target === dialog) dialog.close();
};
addEventListener('scroll', () => (tip.hidden = true), {passive: true});
