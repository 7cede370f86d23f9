// The table of all trials, which can be sorted and filtered.

const PAGE_ROWS = 25;

/** Each column has `cell(trial)` and the sort key `key(trial)`, which is null for no value. */
function tableColumns() {
  const noteOf = trial =>
    trial.disqualification
      ? `cannot be the best: ${trial.disqualification}`
      : (trial.run.message ?? trial.run.caveats?.join('; '));
  const extraRuns = trial =>
    trial.runs.length > 1 && html('span', {class: 'badge'}, `${trial.runs.length} runs`);
  return [
    {
      name: 'trial',
      key: trial => trial.number,
      cell: trial => [trialLink(trial, trial.number), roleBadge(trial), extraRuns(trial)],
    },
    {
      name: titleOf(objective),
      style: 'number',
      startsDescending: !minimizes,
      key: trial => trial.value,
      cell: trial => formatNumber(trial.value, objective.digits),
    },
    {name: 'state', key: trial => trial.kind, cell: trial => stateBadge(trial.kind)},
    ...parameters.map(({name, valueIn, scale, ordered}) => ({
      name,
      style: ordered ? 'number' : 'setting',
      key: trial => (valueIn(trial) != null && ordered ? scale.at(valueIn(trial)) : valueIn(trial)),
      cell: trial => settingText(valueIn(trial)),
    })),
    ...metrics.map(metric => ({
      name: `${titleOf(metric)} ${boundsText(metric)}`.trim(),
      style: 'number',
      key: metric.valueIn,
      cell: trial =>
        html(
          'span',
          {class: breaksBound(metric, metric.valueIn(trial)) && 'out-of-bounds'},
          formatNumber(metric.valueIn(trial)),
        ),
    })),
    {
      name: 'run time',
      style: 'number',
      key: trial => runTime(trial.run),
      cell: trial => formatDuration(runTime(trial.run)),
    },
    ...(trials.some(noteOf) ? [{name: 'note', style: 'remark', key: noteOf, cell: noteOf}] : []),
  ];
}

/** Returns the sorted trials. Trials without a key come last in either direction. */
function sortedBy(column, descending) {
  const collator = new Intl.Collator('en', {numeric: true});
  const compare = (a, b) => (typeof a === 'string' ? collator.compare(a, b) : a - b);
  return trials
    .map(trial => [column.key(trial), trial])
    .sort(([a], [b]) =>
      a == null || b == null ? (a == null) - (b == null) : compare(a, b) * (descending ? -1 : 1),
    )
    .map(([, trial]) => trial);
}

function showTable(section) {
  if (!trials.length) return emptyMessage(whyNoValues);
  const columns = tableColumns();
  const states = ['all', ...new Set(trials.map(trial => trial.kind))];
  const view = {column: columns[ranked.length ? 1 : 0], state: 'all', rows: PAGE_ROWS};
  view.descending = Boolean(view.column.startsDescending);
  const body = html('tbody');
  const foot = html('p', {class: 'note more'});
  const heads = columns.map(column => {
    const sort = () => {
      const descending =
        column === view.column ? !view.descending : Boolean(column.startsDescending);
      update({column, descending});
    };
    return html('th', {scope: 'col', class: column.style}, button(column.name, sort));
  });
  const row = trial => {
    const cells = columns.map(column => html('td', {class: column.style}, column.cell(trial)));
    return html('tr', {class: roleOf(trial)}, cells);
  };

  function update(changes) {
    Object.assign(view, changes);
    const matching = sortedBy(view.column, view.descending).filter(
      trial => view.state === 'all' || trial.kind === view.state,
    );
    heads.forEach((head, index) => {
      head.ariaSort =
        columns[index] !== view.column ? null : view.descending ? 'descending' : 'ascending';
    });
    replaceContent(body, matching.slice(0, view.rows).map(row));
    const more = (text, rows) => button(text, () => update({rows}));
    replaceContent(
      foot,
      matching.length > view.rows && [
        `${formatCount(view.rows)} of ${formatCount(matching.length)}`,
        matching.length > view.rows + 100 && more('Show 100 more', view.rows + 100),
        more('Show all', Infinity),
      ],
    );
  }

  update({});
  if (states.length > 2) {
    addControls(
      section,
      buttonGroup('State', states, 0, index => update({state: states[index]})),
    );
  }
  return [
    lead(
      'Sort by any column. Click a trial’s number for its details.',
      confirmation && 'The values come from the first runs.',
    ),
    html('div', {class: 'scroller', tabindex: 0}, table(null, heads, body)),
    foot,
  ];
}
