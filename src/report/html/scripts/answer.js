// The answer: the best settings against the baseline, the gain, and whether to believe it.

const beatsBaseline = Boolean(
  best && baseline && best !== baseline && lossOf(study.best.value) < lossOf(study.baseline.value),
);

/** Whether the gain exceeds the noise, as [tone, words]; nothing where there is no gain. */
function verdict() {
  if (confirmation && !confirmation.hasWinner) return ['doubt', 'Not confirmed'];
  if (!beatsBaseline) return null;
  if (confirmation?.real) return ['good', 'The gain exceeds the noise'];
  const tested =
    confirmation?.share != null && confirmation.finalists.some(one => one.values.length > 1);
  return [
    'doubt',
    tested ? 'The gain is within the noise' : 'It is not known whether the gain exceeds the noise',
  ];
}

function headline() {
  const big = (tone, text, words) =>
    html('p', {class: `headline ${tone}`}, html('b', {}, text), ' ', words);
  if (study.improvement > 0) {
    return big(
      confirmation?.real ? 'good' : '',
      formatShare(study.improvement),
      'better than the baseline',
    );
  }
  if (best === baseline && ranked.length > 1) return big('words', 'The baseline is the best');
  if (confirmation && beatsBaseline && !confirmation.real) return big('words', 'No proven gain');
  return big(
    '',
    formatNumber(study.best.value),
    ranked.length > 1 ? 'is the best value' : 'is the only value',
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
        html('span', {class: 'number'}, formatNumber(value)),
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
        formatNumber(ranked[0].value),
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
  const [tone, words] = verdict() ?? [];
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
              `${study.state === 'finished' ? 'Result' : 'So far'} · ${whichIsBetter}`,
            ),
            headline(),
            comparison(),
            html(
              'div',
              {class: `verdict ${tone ?? ''}`},
              words && html('b', {}, words),
              sentences([study.gainLine, study.noiseLine]),
            ),
          ),
          settingsTable(),
        ),
    confirmation && repeatsPart(),
    remarks('Nodes', study.nodeLines),
    remarks('Advice', study.advice),
  );
}
