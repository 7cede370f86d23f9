// The Importance section: each parameter's share of the variation in the objective.

function importanceBars(importances) {
  const names = maxOf(study.importances.map(one => one.parameter.length));
  const gridTemplateColumns = `min(${names * 7.6 + 4}px, 45%) minmax(40px, 1fr) 3.6em`;
  const row = ({parameter, share}) =>
    html(
      'div',
      {},
      html('span', {class: 'name'}, parameter),
      html('span', {class: 'track'}, html('i', {style: {width: `${share * 100}%`}})),
      html('span', {class: 'number'}, formatImportance(share)),
    );
  return html('div', {class: 'bars', style: {gridTemplateColumns}}, importances.map(row));
}

function showImportance() {
  const {importances, importanceCaveat} = study;
  if (parameters.length < 2) return emptyMessage('The study has only one parameter.');
  if (!importances.length) return emptyMessage(importanceCaveat || whyNoValues);
  const visibleCount = importances.filter(one => one.share >= 0.005).length;
  const rest = importances.length > 8 ? importances.slice(clamp(visibleCount, 3, 10)) : [];
  const restShare = formatImportance(sum(rest.map(one => one.share)));
  return [
    lead(
      `How much of the variation in the ${objective.name} each parameter accounts for,`,
      'within the ranges searched.',
    ),
    importanceBars(importances.slice(0, importances.length - rest.length)),
    rest.length > 0 &&
      html(
        'details',
        {},
        html('summary', {}, `${rest.length} more, ${restShare} in all`),
        importanceBars(rest),
      ),
    importanceCaveat && note(importanceCaveat),
  ];
}
