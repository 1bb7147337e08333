// Numbers and names, written as the terminal writes them.

const NO_NAME = '(unknown kernel)';
const WHOLE = new Intl.NumberFormat('en-US', { maximumFractionDigits: 0 });
const SIGNIFICANT = new Intl.NumberFormat('en-US', { maximumSignificantDigits: 3 });

/** @param {number} value */
const whole = (value) => WHOLE.format(value);

/** Three significant digits, or all that a large number has. @param {number} value */
const figure = (value) => (Math.abs(value) >= 100 ? WHOLE : SIGNIFICANT).format(value);

/** @param {number} part @param {number} all */
const percent = (part, all) => `${((100 * part) / Math.max(all, 1)).toFixed(1)}%`;

/** @param {number} count @param {string} one */
const counted = (count, one, many = `${one}s`) => `${whole(count)} ${count === 1 ? one : many}`;

/** The parts that there are, in a row. @param {(string | false | null | undefined)[]} parts */
const listed = (parts, separator = ', ') => parts.filter(Boolean).join(separator);

/** @param {Spread} spread */
const meanAndDeviation = ({ count, mean, deviation }) =>
  count === 0 ? '–' : whole(mean) + (count > 1 ? ` ±${whole(deviation)}` : '');

/** @param {Spread} spread */
const extremes = ({ count, min, max }) => (count === 0 ? '–' : `${whole(min)} to ${whole(max)}`);

/** A value in the largest of `units` that leaves it at least 1. @param {number} value @param {number} step @param {string[]} units */
function inUnits(value, step, units) {
  let index = 0;
  for (; value >= step - 0.5 && index + 1 < units.length; index++) value /= step;
  return `${figure(value)} ${units[index]}`;
}

/** @param {number} nanoseconds */
const duration = (nanoseconds) => inUnits(nanoseconds / 1e3, 1000, ['µs', 'ms', 's']);

/** @param {number} size */
const bytes = (size) => inUnits(size, 1024, ['B', 'KiB', 'MiB', 'GiB']);

/** An amount with a decimal prefix. @param {number} amount @param {string} unit */
const scaled = (amount, unit) => inUnits(amount, 1000, ['', 'k', 'M', 'G', 'T', 'P', 'E'].map((prefix) => prefix + unit));

/** @param {number} rate @param {string} unit */
const perSecond = (rate, unit) => scaled(rate, `${unit}/s`);

/** @param {string} numberType Those of integers start with `i`. */
const operationUnit = (numberType) => (numberType.startsWith('i') ? 'OP' : 'FLOP');

/** The first of a list of names. @param {string[]} names */
const someOf = (names, most = 6) => names.slice(0, most).join(', ') + (names.length > most ? ` and ${whole(names.length - most)} more` : '');

/** @param {string} source A path and a line. */
const fileAndLine = (source) => source.slice(Math.max(source.lastIndexOf('/'), source.lastIndexOf('\\')) + 1);

/** @param {string} text */
const mnemonic = (text) => text.split(' ', 1)[0];

/** @param {string} text */
const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** A name cut to length. The arguments of a C++ template or function go first. @param {string | null} name */
function shortName(name, most = 90) {
  let short = (name ?? NO_NAME).replace(/^void /, '');
  for (const innermost of [/<[^<>]*>/g, /\([^()]*\)/g]) {
    for (let depth = 0; depth < 32 && short.length > most; depth++) short = short.replace(innermost, '…');
  }
  short = short.replace(/…+/g, '…');
  return short.length > most ? `${short.slice(0, most - 1)}…` : short;
}

/** @param {Amounts} amounts */
const total = (amounts) => Object.values(amounts).reduce((sum, amount) => sum + amount, 0);

/** @param {Amounts} amounts */
const largestFirst = (amounts) => Object.entries(amounts).sort((a, b) => b[1] - a[1]);

/** The hints of the program that made the page, by the names of `Hints`. @type {Record<string, string>} */
const hints = {};

/** A sentence that ends with the hint `name`, if there is one. @param {string} text @param {string} name */
const hinted = (text, name) => (hints[name] ? `${text}; ${hints[name]}.` : `${text}.`);

/** The command that collects `counters`, or without a hint their names. @param {string} counters */
const recordLine = (counters) => (hints.record_counters ? `${hints.record_counters} ${counters} -- PROGRAM` : counters);
