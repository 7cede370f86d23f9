// The Failures section: the failed jobs, grouped by reason, with the last lines of their logs.

const REASONS = {
  exit_code: 'The program ended with an error',
  oom: 'Out of memory',
  timeout: 'Ran out of time',
  cannot_start: 'Could not start',
  no_match: 'No reading in the log',
  not_finite: 'The value is not a finite number',
  lost: 'The job was lost',
};

function logTail(run) {
  const lines = study.tails[run.log];
  const path = `${study.logs}/${run.log}`;
  if (!run.log) return note('The job has no log.');
  if (lines === false) return note(`Its log is missing: ${path}`);
  if (!lines) return note(`Its log is ${path}`);
  if (!lines.length) return note(`Its log is empty: ${path}`);
  return [html('pre', {tabindex: 0}, lines.join('\n')), note(`The end of ${path}`)];
}

function failureDetails(run, index) {
  const wasRerun = run !== run.trial.runs.findLast(one => one.repeat === run.repeat);
  return html(
    'details',
    {class: 'failure', open: index === 0},
    html(
      'summary',
      {},
      html('b', {}, runName(run)),
      wasRerun && html('span', {class: 'badge'}, 'run again'),
      html('span', {class: 'message'}, run.message),
    ),
    html(
      'p',
      {class: 'settings'},
      settingsOf(run.trial, parameters).map(([name, text]) => html('code', {}, `${name}=${text}`)),
    ),
    logTail(run),
  );
}

/** Returns links to the trials that the runs belong to. */
function trialList(failed) {
  const named = [...new Set(failed.map(run => run.trial))];
  return html(
    'p',
    {class: 'note trial-list'},
    named.length > 1 ? 'Trials' : 'Trial',
    named.slice(0, 100).map(trial => trialLink(trial, trial.number)),
    named.length > 100 && `and ${formatCount(named.length - 100)} more, in the table below.`,
  );
}

/** Shows details for the first few failures and those with a log tail, and links to the rest. */
function failureGroup([reason, failed]) {
  const [listed, rest] = [[], []];
  failed.forEach((run, index) => (index < 3 || run.log in study.tails ? listed : rest).push(run));
  const count = html('span', {class: 'count'}, formatCount(failed.length));
  const folded = failed.length - Math.min(listed.length, 4);
  return html(
    'div',
    {class: 'reason'},
    html('h3', {}, count, REASONS[reason] ?? reason, html('code', {}, reason)),
    listed.slice(0, 4).map(failureDetails),
    folded > 0 &&
      html(
        'details',
        {class: 'rest'},
        html('summary', {}, `${formatCount(folded)} more`),
        listed.slice(4).map(run => failureDetails(run)),
        rest.length > 0 && trialList(rest),
      ),
  );
}

function showFailures() {
  const failed = runs.filter(run => run.reason);
  if (!failed.length) return emptyMessage(trials.length ? 'No job has failed.' : whyNoValues);
  return [
    lead(`${formatCount(failed.length)} of ${pluralize(runs.length, 'job')} failed.`),
    [...groupBy(failed, run => run.reason)]
      .sort((a, b) => b[1].length - a[1].length)
      .map(failureGroup),
  ];
}
