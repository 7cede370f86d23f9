// The Answer section: the best settings beside the baseline's, the gain, and its significance.

const UNKNOWN_VERDICT = ['warning', 'It is not known whether the gain exceeds the noise'];

/** The colour class and title of the verdict for each gain status that has a gain to judge. */
const VERDICTS = {
  significant: ['good', 'The gain exceeds the noise'],
  deterministic: ['good', 'The gain repeats exactly'],
  within_noise: ['warning', 'The gain is within the noise'],
  unchecked: UNKNOWN_VERDICT,
  too_few_repeats: UNKNOWN_VERDICT,
  unfinished: UNKNOWN_VERDICT,
  baseline_not_repeated: UNKNOWN_VERDICT,
  all_finalists_failed: ['warning', 'Not confirmed'],
};

function headline() {
  const {status, size, words} = study.gain;
  const headlineOf = (colorClass, text, rest) =>
    html('p', {class: `headline ${colorClass}`}, html('b', {}, text), ' ', rest);
  if (size) return headlineOf(status === 'unchecked' ? '' : 'good', size, words);
  if (best === baseline && ranked.length > 1)
    return headlineOf('words', 'The baseline is the best');
  if (status === 'within_noise' || status === 'too_few_repeats') {
    return headlineOf('words', 'No proven gain');
  }
  const which = ranked.length > 1 ? 'best' : 'only';
  return headlineOf('', formatValue(study.best.value), `is the ${which} ${objective.name}`);
}

/** Returns a warning about the metrics that the best settings may have made much worse. */
function regressionWarnings() {
  const changed = metrics.filter(metric => metric.mayBeRegression);
  const line = metric => html('p', {}, html('b', {}, metric.name), ` is ${metric.changeLine}.`);
  return changed.length > 0 && html('div', {class: 'regression warning'}, changed.map(line));
}

/** Returns the best and baseline values, with bars from zero if neither value is negative. */
function comparison() {
  const rows = [
    [best, study.best.value],
    ...(comparesWithBaseline ? [[baseline, study.baseline.value]] : []),
  ];
  const values = rows.map(([, value]) => value);
  const hasBars = rows.length > 1 && minOf(values) >= 0 && maxOf(values) > 0;
  const bar = value => html('i', {style: {width: `${(value / maxOf(values)) * 100}%`}});
  const row = ([trial, value]) =>
    html(
      'div',
      {class: roleOf(trial)},
      html('span', {}, icon(roleOf(trial)), `${roleOf(trial)}, `, trialLink(trial)),
      html('span', {class: hasBars && 'track'}, hasBars && bar(value)),
      html('span', {class: 'number'}, formatValue(value)),
    );
  return html('div', {class: 'bars comparison'}, rows.map(row));
}

function noBestResult() {
  const [leader] = ranked;
  const reason = trials.length ? study.bestResultLine : whyNoValues;
  const aboutLeader = leader && [
    `The best measured value was ${formatValue(leader.value)}, in `,
    trialLink(leader),
    leader.disqualification ? `, but ${leader.disqualification}.` : '.',
  ];
  return html(
    'div',
    {class: 'result'},
    html('p', {class: 'headline words'}, html('b', {}, reason)),
    leader && html('p', {}, aboutLeader),
  );
}

function titledList(title, lines) {
  const items = lines.map(line => html('li', {}, line));
  return (
    items.length > 0 && html('div', {class: 'advice'}, html('h3', {}, title), html('ul', {}, items))
  );
}

function bestResult() {
  const [colorClass, words] = VERDICTS[study.gain.status] ?? [];
  const kicker = [
    `${study.state === 'finished' ? 'Result' : 'So far'} · `,
    html('span', {class: 'objective'}, titleOf(objective)),
    ` · ${whichIsBetter}`,
  ];
  const verdict = [
    words && html('b', {}, words),
    joinPresent([study.gain.line, study.gain.caveat]),
  ];
  const result = html(
    'div',
    {class: 'result'},
    html('p', {class: 'kicker'}, kicker),
    headline(),
    comparison(),
    html('div', {class: `verdict ${colorClass ?? ''}`}, verdict),
    regressionWarnings(),
  );
  const tables = html('div', {}, settingsTable(), metrics.length > 0 && metricsTable());
  return html('div', {class: 'split'}, result, tables);
}

function showAnswer() {
  const outputs = (best?.run.outputs ?? []).map(path => html('code', {}, path));
  return [
    best ? bestResult() : noBestResult(),
    titledList('Outputs of the best trial', outputs),
    titledList('Caveats', study.caveatLines),
    confirmation && confirmationBlock(),
    titledList('Advice', study.advice),
  ];
}
