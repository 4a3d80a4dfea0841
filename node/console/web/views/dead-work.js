// The dead work of a queue, or of a flow's stage.

import { get, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, counted, seconds } from '../lib/format.js';
import { attempt, confirm } from '../ui/dialog.js';
import { button, card, muted, unless } from '../ui/parts.js';
import { payload } from '../ui/payload.js';
import { number, table } from '../ui/table.js';

const SHOWN = 10;

export const loadDeadWork = queue => get('queue-browse', { queue, dead: true, limit: SHOWN, timeout: '5s' });

export function deadWork(page, queue, total, found, title) {
  const change = async (path, verb, id) => `${verb} ${counted((await post(path, { queue, dead: true, id })).messages, 'message')}.`;
  const redrive = id => change('queue-redrive', 'Redrove', id);
  const all = counted(total, 'dead message');
  return card(title, {
    key: `dead ${queue}`,
    note: total > SHOWN && `The first ${SHOWN} of ${count(total)}`,
    actions: total > 0 && [
      button('Redrive all…', () => confirm(page, `Redrive ${all}?`, `All dead work of ${queue} is tried again.`, 'Redrive', () => redrive())),
      button('Purge…', () => confirm(page, `Purge ${all}?`, `All dead work of ${queue} is deleted for good.`, 'Purge', () => change('queue-purge', 'Purged')), { class: 'danger' }),
    ],
  }, unless(found, ({ messages }) => table(messages, { key: m => m.id, none: 'No work has died' },
    ['Age', m => muted(seconds(m.ageSeconds))], [messages[0]?.trace ? 'Trace' : 'From', m => h('span.name', m.trace ?? m.from)],
    ['Type', m => m.type], ['Message', m => payload(m.body), 'prose'], ['Cause', m => m.cause, 'prose'], number('Failures', m => m.failures),
    ['', m => h('.actions', button('Redrive', () => attempt(page, () => redrive(m.id))))])));
}
