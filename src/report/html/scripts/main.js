// Fills in the page. Each `show` function of a section returns that section's content.

function showHeader(header) {
  const counts = [...groupBy(trials, trial => trial.run.state)].sort(
    (a, b) => b[1].length - a[1].length,
  );
  const hours = count => (count < 0.01 ? 'under 0.01' : formatNumber(count, 3));
  const facts = [
    study.ending ?? `${formatCount(trials.length)} of ${pluralize(study.planned, 'trial')} started`,
    runs.length > 0 &&
      `${formatDuration(elapsedTime())} elapsed${longPauses().length ? ', without pauses' : ''}`,
    study.gpuHours > 0 && `${hours(study.gpuHours)} GPU-hours`,
    study.gpuHoursSaved >= 0.01 && `about ${hours(study.gpuHoursSaved)} saved by stopping early`,
  ];
  append(header.querySelector('h1'), html('span', {class: `badge ${study.state}`}, study.state));
  append(
    header,
    html('p', {}, joinPresent(facts, ' · ')),
    legend(counts.map(([state, group]) => [state, `${formatCount(group.length)} ${state}`])),
  );
}

function showFooter(footer) {
  const source = objective.duration ? 'the job’s run time in seconds' : objective.regex;
  append(
    footer,
    definitionList([
      ['objective', `${objective.direction} ${titleOf(objective)}`],
      objective.value !== 'reading' && ['computed as', objective.value],
      source && ['reading', source],
      runs.length > 0 && ['started', `${study.origin.slice(0, 16).replace('T', ' ')} UTC`],
      ['seed', study.seed],
      ['logs', study.logs],
    ]),
  );
}

document.getElementById('theme').onclick = () => {
  const {style} = document.documentElement;
  const dark = style.colorScheme
    ? style.colorScheme === 'dark'
    : matchMedia('(prefers-color-scheme: dark)').matches;
  style.colorScheme = dark ? 'light' : 'dark';
};

showHeader(document.querySelector('header'));
showFooter(document.querySelector('footer'));
for (const [id, show] of Object.entries({
  answer: showAnswer,
  history: showHistory,
  importance: showImportance,
  slices: showSlices,
  contour: showContour,
  parallel: showParallel,
  curves: showCurves,
  timeline: showTimeline,
  failures: showFailures,
  trials: showTable,
})) {
  const section = document.getElementById(id);
  append(section, show(section));
}
if (!ranked.length && runs.some(run => run.reason)) {
  document.getElementById('answer').after(document.getElementById('failures'));
}
document.getElementById('plain').remove();
document.querySelector('main').hidden = false;
drawFigures();
addEventListener('resize', () => drawFigures());
