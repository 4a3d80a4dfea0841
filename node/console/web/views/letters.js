// All that was not handled: the nodes' dead letters, and the dead work of queues and flows.

import { get, orError, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clock, counted } from '../lib/format.js';
import { attempt, confirm } from '../ui/dialog.js';
import { agentLink, button, card, heading, link, muted, nodeLink, nothing, problem } from '../ui/parts.js';
import { payload } from '../ui/payload.js';
import { table } from '../ui/table.js';
import { deadWork, loadDeadWork } from './dead-work.js';

const PER_NODE = 50;
const MOST_QUEUES = 10;

export function letters(page) {
  async function load() {
    const problems = [];
    const or = (fallback, what, promise) => promise.catch(error => {
      problems.push(`${what}: ${error.message}`);
      return fallback;
    });
    const timeout = '5s';
    const [queues, { stages }, ...kept] = await Promise.all([
      or([], 'The queues are missing', get('queues', { timeout })),
      or({ stages: [] }, 'The flows are missing', get('flows', { timeout })),
      ...page.society.live.map(({ name }) => or([], `Node ${name} is missing`, get('dead-letters', { node: name, limit: PER_NODE, timeout }))),
    ]);
    const holders = [
      ...queues.map(q => ({ queue: q.name, dead: q.dead, title: ['Queue ', link('queue', q.name)] })),
      ...stages.map(s => ({ queue: `flow/${s.name}`, dead: s.dead, title: ['Flow stage ', h('span.name', s.name)] })),
    ].filter(holder => holder.dead > 0);
    if (holders.length > MOST_QUEUES) problems.push(`Only ${MOST_QUEUES} of the ${holders.length} queues and stages with dead work are shown.`);
    const work = await Promise.all(holders.slice(0, MOST_QUEUES).map(async each => ({ ...each, found: await orError(loadDeadWork(each.queue)) })));
    return { problems, work, letters: kept.flat().sort((a, b) => Date.parse(b.time) - Date.parse(a.time)) };
  }

  async function resend(list) {
    let sent = 0;
    for (const node of new Set(list.map(letter => letter.node))) {
      sent += (await post('resend', { ids: list.filter(letter => letter.node === node).map(letter => letter.id) }, { node })).sent;
    }
    return `Redrove ${counted(sent, 'message')}.`;
  }

  const returned = list => card('Returned to their senders', {
    note: `The newest ${PER_NODE} of each node`,
    actions: button('Redrive these…', () => confirm(page, `Redrive ${counted(list.length, 'dead letter')}?`, 'Each is sent to its receiver again.', 'Redrive', () => resend(list))),
  }, table(list, { key: d => `${d.id} ${d.node}`, most: list.length },
    ['Time', d => muted(clock(d.time))], ['Node', d => nodeLink(d.node)], ['From', d => h('span.name', d.from)], ['To', d => agentLink(d.to)],
    ['Message', d => [muted(d.type, ' '), payload(d.body)], 'prose'], ['Cause', d => d.cause, 'prose'],
    ['', d => h('.actions', button('Redrive', () => attempt(page, () => resend([d]))))]));

  return {
    title: 'Dead letters',
    load,
    render: ({ problems, work, letters }) => [
      heading('Dead letters', 'Messages that were not handled, and why.'),
      problems.map(text => problem(text, 'warn')),
      !work.length && !letters.length && nothing('No dead letters', 'A message that cannot be handled is kept here, with the cause.'),
      work.map(each => deadWork(page, each.queue, each.dead, each.found, each.title)),
      letters.length > 0 && returned(letters),
    ],
  };
}
