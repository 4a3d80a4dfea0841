import { h } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { button, empty } from './parts.js';

export const MOST_ROWS = 200;

// table takes columns as [title, cell, class]. A cell is a function of the row.
export function table(rows, { key, none = 'None', most = MOST_ROWS }, ...columns) {
  if (!rows?.length) return empty(...[none].flat());
  columns = columns.filter(Boolean);
  return h('.scroll',
    h('table',
      h('thead', h('tr', columns.map(([title, , style]) => h('th', { scope: 'col', class: style }, title)))),
      h('tbody', rows.slice(0, most).map(row =>
        h('tr', { key: key?.(row) }, columns.map(([, cell, style]) => h('td', { class: style }, [cell(row)])))))),
    rows.length > most && h('p.foot', `The first ${count(most)} of ${count(rows.length)}.`));
}

// number is a column of figures, in which zeros stand back.
export const number = (title, of, format = count, tone) =>
  [title, row => h('span', { class: of(row) ? tone : 'muted' }, format(of(row))), 'number'];

export const pager = (text, previous, next) =>
  h('.foot', h('span', text), h('.actions', button('Previous', previous || null, { disabled: !previous }), button('Next', next || null, { disabled: !next })));
