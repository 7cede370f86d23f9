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
  return big(
    '',
    formatValue(study.best.value),
    `is the ${ranked.length > 1 ? 'best' : 'only'} ${objective.name}`,
  );
}

/** The metrics that the best settings change much, where that may be unwanted. */
function costs() {
  const changed = metrics.filter(metric => metric.mayBeACost);
  return (
    changed.length > 0 &&
    html(
      'div',
      {class: 'cost doubt'},
      changed.map(metric => html('p', {}, html('b', {}, metric.name), ` is ${metric.changeLine}.`)),
    )
  );
}

/** The two values, as bars from zero where they are not negative. */
function comparison() {
  const rows = [
    [best, study.best.value],
    ...(baseline && baseline !== best ? [[baseline, study.baseline.value]] : []),
  ];
  const values = rows.map(([, value]) => value);
  const drawn = rows.length > 1 && least(values) >= 0 && greatest(values) > 0;
  return html(
    'div',
    {class: 'bars comparison'},
    rows.map(([trial, value]) =>
      html(
        'div',
        {class: roleOf(trial)},
        html('span', {}, icon(roleOf(trial)), `${roleOf(trial)}, `, trialLink(trial)),
        html(
          'span',
          {class: drawn && 'track'},
          drawn && html('i', {style: {width: `${(value / greatest(values)) * 100}%`}}),
        ),
        html('span', {class: 'number'}, formatValue(value)),
      ),
    ),
  );
}

function noAnswer() {
  return html(
    'div',
    {class: 'result'},
    html(
      'p',
      {class: 'headline words'},
      html('b', {}, trials.length ? study.answerLine : whyNoValues),
    ),
    ranked.length > 0 &&
      html(
        'p',
        {},
        'The best value of all was ',
        formatValue(ranked[0].value),
        ', in ',
        trialLink(ranked[0]),
        ranked[0].objection ? `, but ${ranked[0].objection}.` : '.',
      ),
  );
}

function remarks(title, lines) {
  return (
    lines.length > 0 &&
    html(
      'div',
      {class: 'advice'},
      html('h3', {}, title),
      html(
        'ul',
        {},
        lines.map(sentence => html('li', {}, sentence)),
      ),
    )
  );
}

function showAnswer(section) {
  const [tone, words] = VERDICTS[study.gain.status] ?? [];
  add(
    section,
    !best
      ? noAnswer()
      : html(
          'div',
          {class: 'split'},
          html(
            'div',
            {class: 'result'},
            html(
              'p',
              {class: 'kicker'},
              `${study.state === 'finished' ? 'Result' : 'So far'} · `,
              html('span', {class: 'objective'}, titleOf(objective)),
              ` · ${whichIsBetter}`,
            ),
            headline(),
            comparison(),
            html(
              'div',
              {class: `verdict ${tone ?? ''}`},
              words && html('b', {}, words),
              sentences([study.gain.line, study.gain.caveat]),
            ),
            costs(),
          ),
          html('div', {}, settingsTable(), metrics.length > 0 && metricsTable()),
        ),
    remarks(
      'Outputs of the best trial',
      (best?.run.outputs ?? []).map(path => html('code', {}, path)),
    ),
    remarks('Caveats', study.caveatLines),
    confirmation && repeatsPart(),
    remarks('Advice', study.advice),
  );
}
