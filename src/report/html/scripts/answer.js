// The answer: the best settings against the baseline, the gain, and whether to believe it.

const {confirmation} = study;
const beatsBaseline = Boolean(best && baseline && best !== baseline &&
  lossOf(study.best.value) < lossOf(study.baseline.value));

/** Whether the gain exceeds the noise, as [tone, words]; nothing where there is no gain. */
function verdict() {
  if (confirmation && !confirmation.hasWinner) return ['doubt', 'Not confirmed'];
  if (!beatsBaseline) return null;
  if (confirmation?.real) return ['good', 'The gain exceeds the noise'];
  const tested = confirmation?.share != null && confirmation.finalists.some(one => one.values.length > 1);
  return ['doubt', tested ? 'The gain is within the noise' : 'It is not known whether the gain exceeds the noise'];
}

function headline() {
  const big = (tone, text, words) => html('p', {class: `headline ${tone}`}, html('b', {}, text), ' ', words);
  if (study.improvement > 0) {
    return big(confirmation?.real ? 'good' : '', formatShare(study.improvement), 'better than the baseline');
  }
  if (best === baseline && ranked.length > 1) return big('words', 'The baseline is the best');
  if (confirmation && beatsBaseline && !confirmation.real) return big('words', 'No proven gain');
  return big('', formatNumber(study.best.value), ranked.length > 1 ? 'is the best value' : 'is the only value');
}

/** The two values, as bars from zero where they are not negative. */
function comparison() {
  const rows = [[best, study.best.value], ...baseline && baseline !== best ? [[baseline, study.baseline.value]] : []];
  const values = rows.map(([, value]) => value);
  const drawn = rows.length > 1 && least(values) >= 0 && greatest(values) > 0;
  return html('div', {class: 'bars comparison'}, rows.map(([trial, value]) => html('div', {class: roleOf(trial)},
    html('span', {}, icon(roleOf(trial)), `${roleOf(trial)}, `, trialLink(trial)),
    html('span', {class: drawn && 'track'},
      drawn && html('i', {style: {width: `${value / greatest(values) * 100}%`}})),
    html('span', {class: 'number'}, formatNumber(value)))));
}

/** Where the best and the baseline lie in a parameter's range. */
function drawRange({scale, of, low, high, name}, width) {
  const x = at => 6 + at * (width - 12);
  const shown = [...new Set([baseline, best])].filter(trial => trial && of(trial) != null);
  const places = scale.choices ?? [low, high];
  const [from, to] = [places[0], places.at(-1)].map(scale.at);
  const stretched = value => x(to > from ? clamp((scale.at(value) - from) / (to - from), 0, 1) : 0.5);
  return add(canvasOf(width, 20, `Where ${name} lies in its range`),
    !scale.choices && segment('rail', x(0), 10, x(1), 10),
    scale.choices?.map(choice => segment('rail stop', stretched(choice), 10, stretched(choice), 10)),
    drawMarks(shown.map(trial => markOf(trial, stretched(of(trial)), 10)), 5));
}

function settingsTable() {
  const compared = baseline && baseline !== best;
  const shown = (parameters.length > 10 ? byImportance : parameters)
    .filter(({of}) => of(best) != null || (compared && of(baseline) != null));
  const cell = (text, kind) => html('td', {class: text == null ? 'absent' : kind}, text == null ? 'absent' : settingText(text));
  const row = parameter => html('tr', {},
    html('th', {scope: 'row', class: 'name'}, parameter.name),
    cell(parameter.of(best), compared && parameter.of(best) === parameter.of(baseline) ? 'same' : 'chosen'),
    compared && cell(parameter.of(baseline), 'was'),
    html('td', {class: 'range'}, figure(width => drawRange(parameter, width))));
  const measures = metrics.length > 0 && html('tbody', {class: 'measures'}, metrics.map(metric => html('tr', {},
    html('th', {scope: 'row', class: 'name'}, metric.name),
    [best, ...compared ? [baseline] : []].map(trial => html('td',
      {class: breaksBound(metric, metric.of(trial)) ? 'broken' : trial !== best && 'was'}, formatNumber(metric.of(trial)))),
    html('td', {class: 'range was'}, `metric ${boundsText(metric)}`))));
  const first = shown.length > 10 ? 8 : shown.length;
  const body = html('tbody', {}, shown.slice(0, first).map(row));
  return html('div', {class: 'winner'},
    html('table', {},
      html('thead', {}, html('tr', {}, ['parameter', 'best', compared && 'baseline'].filter(Boolean)
        .map(name => html('th', {scope: 'col'}, name)), html('th', {scope: 'col', class: 'range'}, 'in its range'))),
      body, measures),
    restButton(shown, first, rest => add(body, rest.map(row))));
}

function drawFinalists(width) {
  const finalists = confirmation.finalists.map(one => ({...one, trial: trialsByNumber.get(one.trial)}));
  const values = finalists.flatMap(one => one.values);
  const names = finalists.map(one => `trial ${one.trial.number}`);
  const x = numberScale(least(values), greatest(values));
  const y = choiceScale(names.toReversed());
  const frame = plot(width, 38 + 28 * finalists.length, {x, y, description: 'The repeats of each finalist'});
  const at = (value, index) => [frame.x(x.at(value)), frame.y(y.at(names[index]))];
  const means = finalists.map(({values: repeats}, index) => {
    const [px, py] = at(sum(repeats) / repeats.length, index);
    return repeats.length > 0 && segment('line median', px, py - 10, px, py + 10);
  });
  return addMarks(add(frame.node, means), finalists.flatMap(({trial, values: repeats, flaw}, index) =>
    repeats.map(value => markOf(trial, ...at(value, index), flaw ? 'excluded' : 'complete'))), 4.6);
}

function repeatsPart() {
  return html('div', {class: 'repeats'},
    html('h3', {}, 'Run again'),
    confirmation.finalists.some(one => one.values.length) && [figure(drawFinalists),
      note('Each mark is a repeat, and each upright line their mean.',
        confirmation.hasWinner && 'The values above are these means.')],
    confirmation.finalists.filter(one => one.flaw).map(one =>
      note(`Trial ${one.trial} cannot be the best: ${one.flaw}.`)));
}

function noAnswer() {
  return html('div', {class: 'result'},
    html('p', {class: 'headline words'}, html('b', {}, trials.length ? study.answerLine : whyNoValues)),
    ranked.length > 0 && html('p', {}, 'The best value of all was ', formatNumber(ranked[0].value), ', in ',
      trialLink(ranked[0]), ranked[0].objection ? `, but ${ranked[0].objection}.` : '.'));
}

function showAnswer(section) {
  const [tone, words] = verdict() ?? [];
  add(section,
    !best ? noAnswer() : html('div', {class: 'split'},
      html('div', {class: 'result'},
        html('p', {class: 'kicker'}, `${study.state === 'finished' ? 'Result' : 'So far'} · ${whichIsBetter}`),
        headline(), comparison(),
        html('div', {class: `verdict ${tone ?? ''}`}, words && html('b', {}, words),
          sentences([study.gainLine, study.noiseLine]))),
      settingsTable()),
    confirmation && repeatsPart(),
    study.advice.length > 0 && html('div', {class: 'advice'}, html('h3', {}, 'Advice'),
      html('ul', {}, study.advice.map(sentence => html('li', {}, sentence)))));
}
