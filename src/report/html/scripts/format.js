// Formatting of numbers and durations, and the simple statistics that the plots use.

function formatNumber(number, digits = 7) {
  if (number == null) return '–';
  const size = Math.abs(number);
  if (size !== 0 && (size < 1e-4 || size >= 1e12)) {
    return Number(number.toPrecision(digits)).toExponential().replace('e+', 'e');
  }
  return String(size >= 10 ** digits ? Math.round(number) : Number(number.toPrecision(digits)));
}

/** Formats a value of the objective or of a metric, with its unit. */
function formatMeasure({unit, digits}, number) {
  const gap = !unit || unit === '%' ? '' : ' ';
  return formatNumber(number, digits) + (number == null ? '' : gap + unit);
}

/** Returns the name and unit of the objective or of a metric, for an axis or a column. */
const titleOf = ({name, unit}) => (unit ? `${name} (${unit})` : name);

/** Formats a tick. `largest` is the axis's largest tick, so that all ticks get the same suffix. */
function formatTick(number, largest = Math.abs(number)) {
  const [unit, suffix] = [
    [1e9, 'G'],
    [1e6, 'M'],
    [1e3, 'k'],
  ].find(([size]) => largest >= Math.max(size, 1e4) && largest < 1e12) ?? [1, ''];
  return number === 0 ? '0' : formatNumber(number / unit, 12) + suffix;
}

const formatCount = count => count.toLocaleString('en-US');
const pluralize = (count, noun) => `${formatCount(count)} ${noun}${count === 1 ? '' : 's'}`;
const formatImportance = share => (share < 0.005 ? '<1%' : `${Math.round(share * 100)}%`);

function formatDuration(seconds) {
  if (seconds == null) return '–';
  if (seconds < 0.9995) return seconds === 0 ? '0' : `${Math.round(seconds * 1000)} ms`;
  if (seconds < 59.95) return `${formatNumber(seconds, 3)} s`;
  const [small, ratio, names] =
    seconds < 3599.5
      ? [1, 60, ['min', 's']]
      : seconds < 172800
        ? [60, 60, ['h', 'min']]
        : [3600, 24, ['d', 'h']];
  const units = Math.round(seconds / small);
  const rest = units % ratio > 0 ? ` ${units % ratio} ${names[1]}` : '';
  return `${Math.floor(units / ratio)} ${names[0]}${rest}`;
}

const ascending = (a, b) => a - b;
const clamp = (number, low, high) => Math.min(high, Math.max(low, number));
const sum = numbers => numbers.reduce((total, number) => total + number, 0);
const mean = numbers => sum(numbers) / numbers.length;
const minOf = numbers => numbers.reduce((a, b) => Math.min(a, b), Infinity);
const maxOf = numbers => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const range = count => Array.from({length: count}, (_, index) => index);

function median(numbers) {
  const sorted = numbers.toSorted(ascending);
  const middle = (sorted.length - 1) / 2;
  return mean([sorted[Math.floor(middle)], sorted[Math.ceil(middle)]]);
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}
