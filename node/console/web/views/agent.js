import { get, orError } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes, clock, count, rate, seconds } from '../lib/format.js';
import { agentLink, card, code, columns, empty, figures, heading, muted, nodeLink, problem, status, tag, unless } from '../ui/parts.js';
import { spark } from '../ui/plot.js';
import { number, table } from '../ui/table.js';
import { agentActions } from './agent-actions.js';

export function agent(page) {
  const { name = '' } = page.params;
  const { history } = page;
  return {
    title: name,
    async load() {
      const details = await get('details', { agent: name });
      history.rate('rate', details.handled);
      history.record('backlog', details.backlog);
      // A state is read between two messages, so a handler that is stuck would hold up the page.
      const [why, state] = await Promise.all([
        orError(get('why', { agent: name })),
        unknown(details) ? null : orError(get('inspect', { agent: name, timeout: '1s' })),
      ]);
      return { ...details, why, state };
    },
    render: a => [
      heading(name, [status(a.status), a.kind && h('span', a.kind), a.node && h('span', 'on ', nodeLink(a.node)), a.durable && tag('durable'), a.paused && tag('paused', 'warn')],
        agentActions(page, a)),
      problem(a.problem),
      a.silent.length > 0 && problem(`No answer from ${a.silent.join(', ')}, so some channels may be missing.`, 'warn'),
      unless(a.why, verdict),
      a.status === 'running' && figures(
        ['Handling', rate(history.latest('rate')), spark(history.points('rate'))],
        ['Backlog', count(a.backlog), spark(history.points('backlog'), 'warn')],
        ['Handled on this node', count(a.handled)],
        ['Epoch', count(a.epoch)]),
      columns(card('State', {}, unknown(a) ? empty(unknown(a)) : unless(a.state, code)), card('Moves', {}, moves(a))),
      columns(card('Channels in', {}, channels(a.in, 'from')), card('Channels out', {}, channels(a.out, 'to'))),
      columns(
        card('Timers', { note: a.timerCount > a.timers.length && `${count(a.timerCount)} in all` },
          table(a.timers, { none: unknown(a) ?? 'No timer is set' }, ['Message', t => t.type], ['Due', t => due(t.due, page.society), 'number'])),
        card('Awaited replies', { note: a.requestCount > a.requests.length && `${count(a.requestCount)} in all` },
          table(a.requests, { none: unknown(a) ?? 'It awaits no reply' }, ['From', r => agentLink(r.to)], ['Times out', r => due(r.due, page.society), 'number']))),
    ],
  };
}

const verdict = why => h('section.card.verdict', { class: ['idle', 'busy'].includes(why.cause) ? 'good' : 'warn' },
  h('h2', 'What it is waiting for'),
  why.steps.map(step => h('p', step.text)),
  (why.culprit || why.node) && why.culprit !== why.agent && h('p.muted', 'Look at ',
    why.culprit && ['agent ', agentLink(why.culprit)], why.culprit && why.node && ' on ', why.node && ['node ', nodeLink(why.node)], '.'));

// unknown says why what is inside an agent cannot be read, if it cannot.
function unknown(a) {
  if (a.handling) return 'Unknown until its handler returns';
  return a.status === 'running' ? null : 'Unknown while it does not run';
}

function due(time, society) {
  const left = (Date.parse(time) - society.time) / 1000;
  return left > 0 ? `in ${seconds(left)}` : 'now';
}

const moves = a => table([a.move, ...a.moves.toReversed()].filter(Boolean).slice(0, 8), { none: 'It has not moved lately' },
  ['When', m => (m.waitsFor ? tag(`waiting for ${m.waitsFor}`, 'warn') : muted(clock(m.time)))],
  ['From', m => nodeLink(m.from)], ['To', m => nodeLink(m.to)]);

const channels = (list, end) => table(list, { key: c => c[end], none: 'No open channel' },
  [end === 'to' ? 'To' : 'From', c => [agentLink(c[end]), c.trouble && tag(c.trouble.replace('-', ' '), 'warn')]],
  ['Node', c => nodeLink(c.node)],
  number('Pending', c => c.pending), number('Size', c => c.bytes, bytes), number('Quiet for', c => c.quietSeconds, seconds));
