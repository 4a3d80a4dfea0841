const NONE = '–';
const LONGEST = 20_000;

const whole = new Intl.NumberFormat('en');
const brief = new Intl.NumberFormat('en', { notation: 'compact', maximumSignificantDigits: 3 });
const digits = n => String(Number(n.toPrecision(n < 10 ? 2 : 3)));
const known = format => n => (Number.isFinite(n) ? format(n) : NONE);

export const count = known(n => whole.format(n));
export const compact = known(n => (n < 10 ? digits(Math.round(n * 10) / 10) : brief.format(Math.round(n)).replace('K', 'k')));
export const rate = known(n => `${compact(n)}/s`);
export const percent = known(share => `${Math.round(share * 100)}%`);
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

const scaled = units => known(n => {
  const [size, unit] = units.findLast(([size]) => n >= size) ?? units[0];
  return `${digits(n / size)} ${unit}`;
});

export const bytes = scaled([[1, 'B'], [2 ** 10, 'KiB'], [2 ** 20, 'MiB'], [2 ** 30, 'GiB']]);
const lasting = scaled([[1e-6, 'µs'], [1e-3, 'ms'], [1, 's'], [60, 'min'], [3600, 'h'], [86_400, 'd']]);
export const seconds = n => (n === 0 ? '0 s' : lasting(n));

export function clock(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  return date.toLocaleString('en-GB', { timeStyle: 'medium', ...(!today && { dateStyle: 'medium' }) });
}

export const cut = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
export const sentence = text => text.charAt(0).toUpperCase() + text.slice(1);
export const sum = (list, of) => list.reduce((total, item) => total + (of(item) || 0), 0);

export function json(value, indent) {
  const text = JSON.stringify(value, null, indent) ?? '';
  return text.length > LONGEST ? `${text.slice(0, LONGEST)}\n… and ${counted(text.length - LONGEST, 'more character')}` : text;
}
