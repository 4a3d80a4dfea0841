import { get, orError } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes, count, rate, seconds } from '../lib/format.js';
import { agentLink, card, figures, heading, link, nodeLink, nothing, problem, status, tag } from '../ui/parts.js';
import { plot, spark } from '../ui/plot.js';
import { MOST_ROWS, number, table } from '../ui/table.js';
import { deadWork, loadDeadWork } from './dead-work.js';

// Work that has waited this many seconds shows that the consumers do not keep up.
const LATE = 1;
const isLate = q => q.ready > 0 && q.oldestSeconds > LATE;
const bottleneck = q => isLate(q) && tag(q.consumers.length ? 'bottleneck' : 'no consumer', 'warn');

function measure(history, q) {
  if (q.problem) return;
  history.rate(`finished ${q.name}`, q.finished);
  history.record(`oldest ${q.name}`, q.oldestSeconds);
  history.record(`ready ${q.name}`, q.ready);
}

export const queues = ({ history }) => ({
  title: 'Queues',
  async load() {
    const list = await get('queues', { timeout: '5s' });
    for (const q of list.slice(0, MOST_ROWS)) measure(history, q);
    return list;
  },
  render: list => [
    heading('Queues', 'A queue shares work among the agents that listen to it.'),
    !list.length ? nothing('No queues yet', 'Add one with ', h('code', 'rove config add queue NAME'), '.') : h('section.card', table(list, { key: q => q.name },
      ['Queue', q => [link('queue', q.name), q.durable && tag('durable'), q.problem && tag('no answer', 'bad'), bottleneck(q)]],
      ['Node', q => nodeLink(q.node)], number('Consumers', q => q.consumers.length),
      number('Finished', q => history.latest(`finished ${q.name}`), rate), ['', q => spark(history.points(`finished ${q.name}`)), 'tight'],
      number('Longest wait', q => q.oldestSeconds, seconds), ['', q => spark(history.points(`oldest ${q.name}`), isLate(q) && 'warn'), 'tight'],
      number('Ready', q => q.ready), number('Dead', q => q.dead, count, 'bad'))),
  ],
});

export function queue(page) {
  const { name = '' } = page.params;
  const { history } = page;
  return {
    title: name,
    async load() {
      const [q] = await get('queues', { queue: name, timeout: '5s' });
      measure(history, q);
      return { q, dead: q.dead ? await orError(loadDeadWork(name)) : { messages: [] } };
    },
    render: ({ q, dead }) => [
      heading(`Queue ${name}`, [h('span', 'on ', nodeLink(q.node)), q.durable && tag('durable'), bottleneck(q)]),
      problem(q.problem),
      figures(['Ready', count(q.ready)], ['Delayed', count(q.delayed)], ['In flight', count(q.inFlight)],
        ['Retried', count(q.retried)], ['Dead', count(q.dead)], ['Size', bytes(q.bytes)]),
      h('section.card.plots',
        plot('Finished', history.points(`finished ${name}`), rate),
        plot('Longest wait', history.points(`oldest ${name}`), seconds, isLate(q) && 'warn'),
        plot('Ready', history.points(`ready ${name}`), count, isLate(q) && 'warn')),
      card('Consumers', {}, table(q.consumers, { key: c => c.name, none: 'No agent listens to this queue' },
        ['Agent', c => agentLink(c.name)], ['Status', c => (c.stalled ? status('stalled') : status(c.inFlight ? 'working' : 'waiting', c.inFlight ? 'good' : null))],
        number('In flight', c => c.inFlight), number('Credit', c => c.credit))),
      deadWork(page, name, q.dead, dead, 'Dead work'),
    ],
  };
}
