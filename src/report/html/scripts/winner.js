// The tables that compare the best trial's settings and metrics with the baseline's.

/** Draws where the best trial and the baseline lie in a parameter's range. */
function drawRange({scale, valueIn, low, high, name}, width) {
  const x = at => 6 + at * (width - 12);
  const shown = [...new Set([baseline, best])].filter(trial => trial && valueIn(trial) != null);
  const positions = scale.choices ?? [low, high];
  const [from, to] = [positions[0], positions.at(-1)].map(scale.at);
  const stretched = value =>
    x(to > from ? clamp((scale.at(value) - from) / (to - from), 0, 1) : 0.5);
  return append(
    svgCanvas(width, 20, `Where ${name} lies in its range`),
    !scale.choices && segment('rail', x(0), 10, x(1), 10),
    scale.choices?.map(choice =>
      segment('rail stop', stretched(choice), 10, stretched(choice), 10),
    ),
    drawMarks(
      shown.map(trial => trialMark(trial, stretched(valueIn(trial)), 10)),
      5,
    ),
  );
}

function columnHeads(titles) {
  return titles.filter(Boolean).map(title => html('th', {scope: 'col'}, title));
}

function settingsTable() {
  const shown = (parameters.length > 10 ? byImportance : parameters).filter(
    ({valueIn}) => valueIn(best) != null || (comparesWithBaseline && valueIn(baseline) != null),
  );
  const cell = (text, kind) =>
    text == null
      ? html('td', {class: 'absent'}, 'absent')
      : html('td', {class: text.length > 12 ? `${kind} long` : kind}, settingText(text));
  const row = parameter =>
    html(
      'tr',
      {},
      html('th', {scope: 'row', class: 'name'}, parameter.name),
      cell(
        parameter.valueIn(best),
        comparesWithBaseline && parameter.valueIn(best) === parameter.valueIn(baseline)
          ? 'same'
          : 'chosen',
      ),
      comparesWithBaseline && cell(parameter.valueIn(baseline), 'baseline-value'),
      html(
        'td',
        {class: 'range'},
        figure(width => drawRange(parameter, width)),
      ),
    );
  const first = shown.length > 10 ? 8 : shown.length;
  const body = html('tbody', {}, shown.slice(0, first).map(row));
  const heads = [
    columnHeads(['parameter', 'best', comparesWithBaseline && 'baseline']),
    html('th', {scope: 'col', class: 'range'}, 'in its range'),
  ];
  const showRest = showAllButton(shown, first, rest => append(body, rest.map(row)));
  return html('div', {class: 'winner'}, table(null, heads, body), showRest);
}

/** The metrics are means of the repeats whenever the objective's value is such a mean. */
function metricsTable() {
  const cell = (metric, value, kind) =>
    html(
      'td',
      {class: breaksBound(metric, value) ? 'out-of-bounds' : kind},
      formatMeasure(metric, value),
    );
  const row = metric =>
    html(
      'tr',
      {class: metric.mayBeRegression && 'warning'},
      html(
        'th',
        {scope: 'row', class: 'name'},
        metric.name,
        boundsText(metric) && html('small', {class: 'bounds'}, boundsText(metric)),
      ),
      cell(metric, metric.best),
      comparesWithBaseline && [
        cell(metric, metric.baseline, 'baseline-value'),
        html('td', {class: 'change'}, metric.change || '–'),
      ],
    );
  const titles = ['metric', 'best', ...(comparesWithBaseline ? ['baseline', 'change'] : [])];
  return table('metrics', columnHeads(titles), html('tbody', {}, metrics.map(row)));
}
