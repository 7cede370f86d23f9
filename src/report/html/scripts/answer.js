// The answer: the best settings against the baseline, the gain, and whether to believe it.

const NOT_KNOWN = ['doubt', 'It is not known whether the gain exceeds the noise'];

/** The tone and the title of the verdict, by the gain's status. The rest have no gain to judge. */
const VERDICTS = {
  real: ['good', 'The gain exceeds the noise'],
  deterministic: ['good', 'The gain repeats exactly'],
  within_noise: ['doubt', 'The gain is within the noise'],
  unchecked: NOT_KNOWN,
  too_few_repeats: NOT_KNOWN,
  unfinished: NOT_KNOWN,
  baseline_not_repeated: NOT_KNOWN,
  no_leader_held_up: ['doubt', 'Not confirmed'],
};

function headline() {
  const {status, size, words} = study.gain;
  const big = (tone, text, rest) =>
    html('p', {class: `headline ${tone}`}, html('b', {}, text), ' ', rest);
  if (size) return big(status === 'unchecked' ? '' : 'good', size, words);
  if (best === baseline && ranked.length > 1) return big('words', 'The baseline is the best');
  if (status === 'within_noise' || status === 'too_few_repeats') {
    return big('words', 'No proven gain');
  }
  const which = ranked.length > 1 ? 'best' : 'only';
  return big('', formatValue(study.best.value), `is the ${which} ${objective.name}`);
}

/** The metrics that the best settings change much, where that may be unwanted. */
function costs() {
  const changed = metrics.filter(metric => metric.mayBeACost);
  const line = metric => html('p', {}, html('b', {}, metric.name), ` is ${metric.changeLine}.`);
  return changed.length > 0 && html('div', {class: 'cost doubt'}, changed.map(line));
}

/** The two values, as bars from zero where they are not negative. */
function comparison() {
  const rows = [
    [best, study.best.value],
    ...(comparesWithBaseline ? [[baseline, study.baseline.value]] : []),
  ];
  const values = rows.map(([, value]) => value);
  const drawn = rows.length > 1 && least(values) >= 0 && greatest(values) > 0;
  const bar = value => html('i', {style: {width: `${(value / greatest(values)) * 100}%`}});
  const row = ([trial, value]) =>
    html(
      'div',
      {class: roleOf(trial)},
      html('span', {}, icon(roleOf(trial)), `${roleOf(trial)}, `, trialLink(trial)),
      html('span', {class: drawn && 'track'}, drawn && bar(value)),
      html('span', {class: 'number'}, formatValue(value)),
    );
  return html('div', {class: 'bars comparison'}, rows.map(row));
}

function noAnswer() {
  const [leader] = ranked;
  const reason = trials.length ? study.answerLine : whyNoValues;
  const aboutLeader = leader && [
    `The best value of all was ${formatValue(leader.value)}, in `,
    trialLink(leader),
    leader.objection ? `, but ${leader.objection}.` : '.',
  ];
  return html(
    'div',
    {class: 'result'},
    html('p', {class: 'headline words'}, html('b', {}, reason)),
    leader && html('p', {}, aboutLeader),
  );
}

function remarks(title, lines) {
  const items = lines.map(line => html('li', {}, line));
  return (
    items.length > 0 && html('div', {class: 'advice'}, html('h3', {}, title), html('ul', {}, items))
  );
}

function bestResult() {
  const [tone, words] = VERDICTS[study.gain.status] ?? [];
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
    html('div', {class: `verdict ${tone ?? ''}`}, verdict),
    costs(),
  );
  const tables = html('div', {}, settingsTable(), metrics.length > 0 && metricsTable());
  return html('div', {class: 'split'}, result, tables);
}

function showAnswer() {
  const outputs = (best?.run.outputs ?? []).map(path => html('code', {}, path));
  return [
    best ? bestResult() : noAnswer(),
    remarks('Outputs of the best trial', outputs),
    remarks('Caveats', study.caveatLines),
    confirmation && repeatsPart(),
    remarks('Advice', study.advice),
  ];
}
