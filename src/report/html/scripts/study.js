// The study's data, as formats/html.cpp wrote it, and the values derived from that data.

const study = JSON.parse(document.getElementById('data').textContent);
const {trials, parameters, metrics, objective, confirmation} = study;
const minimizes = objective.direction === 'minimize';
const whichIsBetter = minimizes ? 'lower is better' : 'higher is better';
const lossOf = value => (minimizes ? value : -value);
const formatValue = value => formatMeasure(objective, value);
const hasValue = trial => trial.value != null;

/** A trial's kind is its state, unless the trial is disqualified. Each kind is also a CSS class. */
const KINDS = ['complete', 'disqualified', 'pruned', 'failed', 'cancelled', 'running', 'queued'];

parameters.forEach((parameter, index) => {
  parameter.valueIn = trial => trial.params[index];
  parameter.share = study.importances.find(one => one.parameter === parameter.name)?.share;
});
metrics.forEach((metric, index) => {
  metric.valueIn = trial => trial.run.metrics?.[index];
});
for (const trial of trials) {
  trial.run = trial.runs.findLast(run => !run.repeat);
  trial.value = trial.run.value;
  trial.kind = trial.disqualification ? 'disqualified' : trial.run.state;
  for (const run of trial.runs) run.trial = trial;
}

const trialsByNumber = new Map(trials.map(trial => [trial.number, trial]));
for (const finalist of confirmation?.finalists ?? []) {
  finalist.trial = trialsByNumber.get(finalist.trial);
  finalist.trial.finalist = finalist;
}
const best = trialsByNumber.get(study.best?.trial);
const baseline = trialsByNumber.get(study.baseline?.trial);
const comparesWithBaseline = baseline != null && baseline !== best;
const runs = trials.flatMap(trial => trial.runs);
const byImportance = parameters.toSorted((a, b) => (b.share ?? 0) - (a.share ?? 0));

/** The trials that have a value, best first. Each gets a `rank` between 0 (best) and 1 (worst). */
const ranked = trials.filter(hasValue).sort((a, b) => lossOf(a.value) - lossOf(b.value));
{
  let before = 0;
  for (const tied of groupBy(ranked, trial => trial.value).values()) {
    for (const trial of tied) trial.rank = (before + tied.length / 2) / ranked.length;
    before += tied.length;
  }
}

function roleOf(trial) {
  if (trial === best) return 'best';
  return trial.baseline ? 'baseline' : null;
}

/** The baseline is drawn over the other trials, and the best trial over the baseline. */
const layerOf = role => ['baseline', 'best'].indexOf(role);

const whyNoValues = trials.length ? 'No trial has a value.' : 'No trial has started yet.';
const settingText = text => (text === '' ? '""' : (text ?? '–'));
const runTime = run =>
  run.started == null
    ? null
    : Math.max(0, (run.finished ?? study.now ?? run.started) - run.started);

function runName(run) {
  const parts = [run.repeat && `repeat ${run.repeat}`, run.attempt && `rerun ${run.attempt}`];
  return joinPresent([`Trial ${run.trial.number}`, ...parts], ', ');
}

function boundsText({min, max}) {
  const bounds = [min != null && `≥ ${formatNumber(min)}`, max != null && `≤ ${formatNumber(max)}`];
  return joinPresent(bounds, ', ');
}

function breaksBound(metric, value) {
  return value != null && (value < (metric.min ?? -Infinity) || value > (metric.max ?? Infinity));
}
