// The best trial's settings and metrics beside the baseline's.

/** Where the best and the baseline lie in a parameter's range. */
function drawRange({scale, of, low, high, name}, width) {
  const x = at => 6 + at * (width - 12);
  const shown = [...new Set([baseline, best])].filter(trial => trial && of(trial) != null);
  const places = scale.choices ?? [low, high];
  const [from, to] = [places[0], places.at(-1)].map(scale.at);
  const stretched = value =>
    x(to > from ? clamp((scale.at(value) - from) / (to - from), 0, 1) : 0.5);
  return add(
    canvasOf(width, 20, `Where ${name} lies in its range`),
    !scale.choices && segment('rail', x(0), 10, x(1), 10),
    scale.choices?.map(choice =>
      segment('rail stop', stretched(choice), 10, stretched(choice), 10),
    ),
    drawMarks(
      shown.map(trial => markOf(trial, stretched(of(trial)), 10)),
      5,
    ),
  );
}

function settingsTable() {
  const compared = baseline && baseline !== best;
  const shown = (parameters.length > 10 ? byImportance : parameters).filter(
    ({of}) => of(best) != null || (compared && of(baseline) != null),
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
        parameter.of(best),
        compared && parameter.of(best) === parameter.of(baseline) ? 'same' : 'chosen',
      ),
      compared && cell(parameter.of(baseline), 'was'),
      html(
        'td',
        {class: 'range'},
        figure(width => drawRange(parameter, width)),
      ),
    );
  const first = shown.length > 10 ? 8 : shown.length;
  const body = html('tbody', {}, shown.slice(0, first).map(row));
  return html(
    'div',
    {class: 'winner'},
    html(
      'table',
      {},
      html(
        'thead',
        {},
        html(
          'tr',
          {},
          ['parameter', 'best', compared && 'baseline']
            .filter(Boolean)
            .map(name => html('th', {scope: 'col'}, name)),
          html('th', {scope: 'col', class: 'range'}, 'in its range'),
        ),
      ),
      body,
    ),
    restButton(shown, first, rest => add(body, rest.map(row))),
  );
}

/** These numbers are the means of the repeats wherever the objective's are. */
function metricsTable() {
  const compared = baseline && baseline !== best;
  const cell = (metric, value, kind) =>
    html('td', {class: breaksBound(metric, value) ? 'broken' : kind}, formatMeasure(metric, value));
  const row = metric =>
    html(
      'tr',
      {class: metric.mayBeACost && 'doubt'},
      html(
        'th',
        {scope: 'row', class: 'name'},
        metric.name,
        boundsText(metric) && html('small', {class: 'bounds'}, boundsText(metric)),
      ),
      cell(metric, metric.best),
      compared && [
        cell(metric, metric.baseline, 'was'),
        html('td', {class: 'change'}, metric.change || '–'),
      ],
    );
  const titles = ['metric', 'best', ...(compared ? ['baseline', 'change'] : [])];
  return html(
    'table',
    {class: 'measures'},
    html(
      'thead',
      {},
      html(
        'tr',
        {},
        titles.map(title => html('th', {scope: 'col'}, title)),
      ),
    ),
    html('tbody', {}, metrics.map(row)),
  );
}
