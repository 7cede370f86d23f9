// Axis scales. `at(value)` returns a position from 0 to 1, and `ticks(count)` a list of {at, text}.

function roundTicks(low, high, count, integer) {
  const rough = Math.max((high - low) / count, integer ? 1 : 0);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(factor => factor * power * 1.5 >= rough);
  const first = Math.ceil(low / step - 1e-9);
  return range(clamp(Math.floor(high / step + 1e-9) - first + 1, 0, 50)).map(
    index => (first + index) * step,
  );
}

function logTicks(low, high, count, integer) {
  const first = Math.floor(Math.log10(low));
  const decades = range(Math.ceil(Math.log10(high)) - first + 1).map(index => first + index);
  const ticks = (factors, every) =>
    decades
      .filter(decade => decade % every === 0)
      .flatMap(decade => factors.map(factor => Number(`${factor}e${decade}`)))
      .filter(tick => tick >= low && tick <= high && (!integer || tick >= 1));
  const fitting =
    [[1, 2, 5], [1, 3], [1]]
      .map(factors => ticks(factors, 1))
      .find(found => found.length <= count + 1) ??
    ticks([1], Math.ceil(decades.length / (count + 1)));
  return fitting.length >= 2 ? fitting : roundTicks(low, high, count, integer);
}

/** `pad` is the fraction of the axis that is left empty at each end. */
function numberScale(low, high, {log = false, integer = false, pad = 0.04} = {}) {
  const [transform, untransform] = log ? [Math.log, Math.exp] : [Number, Number];
  const isOneValue = high - low <= Math.abs(high) * 1e-11;
  const span = transform(high) - transform(low);
  const at = value =>
    isOneValue ? 0.5 : pad + ((1 - 2 * pad) * (transform(value) - transform(low))) / span;
  return {
    log,
    at,
    ticks(count) {
      if (isOneValue) return [{at: 0.5, text: formatNumber(low)}];
      const ends = [
        untransform(transform(low) - span * pad),
        untransform(transform(high) + span * pad),
      ];
      const find = wanted => (log ? logTicks : roundTicks)(...ends, wanted, integer);
      const found = find(count).length >= 2 ? find(count) : find(count * 2);
      const largest = log ? undefined : maxOf(found.map(Math.abs));
      return found.map(tick => ({at: at(tick), text: formatTick(tick, largest)}));
    },
  };
}

function choiceScale(choices) {
  const positions = new Map(
    choices.map((choice, index) => [choice, (index + 0.5) / choices.length]),
  );
  return {
    choices,
    at: choice => positions.get(choice),
    ticks: () => choices.map(choice => ({at: positions.get(choice), text: settingText(choice)})),
  };
}

/**
 * Returns a parameter's scale, whose `at` takes a value's text. The scale also covers values that
 * were tried before the spec's range was narrowed.
 */
function parameterScale(parameter) {
  const seen = [...new Set(trials.map(parameter.valueIn))].filter(text => text != null);
  const areNumbers = texts => texts.every(text => text !== '' && Number.isFinite(Number(text)));
  if (parameter.choices || !areNumbers(seen)) {
    const choices = [...new Set([...(parameter.choices ?? []), ...seen])];
    return choiceScale(areNumbers(choices) ? choices.sort(ascending) : choices);
  }
  const numbers = [parameter.low, parameter.high, ...seen.map(Number)];
  const scale = numberScale(minOf(numbers), maxOf(numbers), {
    log: parameter.log && minOf(numbers) > 0,
    integer: parameter.integer,
  });
  return {...scale, at: text => scale.at(Number(text))};
}

for (const parameter of parameters) parameter.scale = parameterScale(parameter);

/**
 * Returns a scale that keeps most of the values distinguishable. It is logarithmic if they span
 * orders of magnitude, and it leaves out outliers. It always covers the `required` values.
 */
function robustScale(values, required = []) {
  const sorted = values.toSorted(ascending);
  const trimmed = sorted.length < 5 ? 0 : Math.ceil(sorted.length / 20);
  const bulk = [sorted[trimmed], sorted.at(-1 - trimmed)];
  const within = transform => {
    const maxDistance = 4 * (transform(bulk[1]) - transform(bulk[0])) || Infinity;
    const kept = [
      ...required,
      ...sorted.filter(
        value =>
          transform(value) >= transform(bulk[0]) - maxDistance &&
          transform(value) <= transform(bulk[1]) + maxDistance,
      ),
    ];
    return [minOf(kept), maxOf(kept)];
  };
  const [low, high] = within(Number);
  const log = sorted[0] > 0 && low > 0 && high > 30 * low;
  return numberScale(...(log ? within(Math.log) : [low, high]), {log});
}

const isOffScale = at => at < 0 || at > 1;

/** The available scales for the objective. The reader's choice applies to all plots. */
const valueScales = new Map();
if (ranked.length) {
  const values = ranked.map(trial => trial.value);
  const [low, high] = [minOf(values), maxOf(values)];
  const fitted = robustScale(values, [ranked[0].value, (best ?? ranked[0]).value]);
  const logFirst = fitted.log ? ['Log', 'Linear'] : ['Linear', 'Log'];
  if (values.some(value => isOffScale(fitted.at(value)))) valueScales.set('Focus', fitted);
  for (const name of logFirst.filter(one => one === 'Linear' || (low > 0 && high > low))) {
    valueScales.set(name, numberScale(low, high, {log: name === 'Log'}));
  }
}
let [valueScale] = valueScales.values();

/** Shades are assigned by rank, so that an outlier does not take up most of the colour range. */
const SHADES = 8;
const shadeOf = rank => `shade${clamp(Math.floor(rank * SHADES), 0, SHADES - 1)}`;
