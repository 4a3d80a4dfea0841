import { href } from '../lib/address.js';
import { get, orError, Refusal } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { bytes, clock, count, counted, rate } from '../lib/format.js';
import { isLive } from '../lib/society.js';
import { agentLink, card, columns, heading, muted, nodeLink, nothing, problem, status, tag, unless } from '../ui/parts.js';
import { payload } from '../ui/payload.js';
import { plot, spark } from '../ui/plot.js';
import { number, table } from '../ui/table.js';
import { drainProgress, nodeAction } from './node-actions.js';
import { stepper } from './stepper.js';

export function node(page) {
  const { name } = page.params;
  const { society, history } = page;
  const linkKey = link => JSON.stringify([link.peer, link.type]);
  const query = { node: name, timeout: '3s' };

  const links = list => table(list, { key: linkKey },
    ['Peer', l => nodeLink(l.peer)], ['Link', l => [l.type, l.encrypted && tag('encrypted')]],
    ['State', l => [status(l.state), l.problem && muted(' · ', l.problem)], 'prose'], ['Address', l => muted(l.address)],
    number('Cost', l => l.cost), number('Messages', l => history.latest(linkKey(l)), rate), number('Sent', l => l.bytes, bytes));

  return {
    title: name ?? 'Node',
    async load() {
      const member = society.member(name);
      if (!member) throw new Refusal(404, { error: `The society has no node “${name ?? ''}”.` });
      if (!isLive(member)) return { member };
      const [status, links, aspects] = await Promise.all(['status', 'links', 'aspects'].map(path => orError(get(path, query))));
      for (const link of Array.isArray(links) ? links : []) history.rate(linkKey(link), link.messages);
      const steps = Array.isArray(aspects) && aspects.some(a => a.type === 'stepper');
      return { member, status, links, aspects, held: steps ? await orError(get('aspects/stepper/held', query)) : null };
    },
    render(data) {
      const n = society.member(name) ?? data.member;
      const top = heading(`Node ${name}`, [status(n.status), h('a', { href: href('agents', { on: name }) }, counted(n.agents, 'agent')),
        h('a', { href: href('config', { node: name }) }, 'Configuration')], nodeAction(page, n));
      if (!isLive(n) || !data.status) return [top, nothing(isLive(n) ? 'Loading…' : `This node has ${n.status}`, n.agents > 0 && 'Its agents’ names stay reserved, and their mail waits.')];
      return [
        top, problem(n.silent, 'warn'), problem(n.database, 'warn'), drainProgress(n),
        card('Stations', { note: 'The way of a message through this node’s MTS' }, stations(n, data.status.transport, society.history),
          h('.plots', plot('Sent', society.history.points(`sent ${name}`), rate), plot('Handled', society.history.points(`rate ${name}`), rate))),
        n.moves.length > 0 && card('Open moves', { note: counted(n.openMoves, 'move') }, table(n.moves, { key: m => m.agent },
          ['Agent', m => agentLink(m.agent)], ['From', m => nodeLink(m.from)], ['To', m => nodeLink(m.to)],
          ['Waiting for', m => m.waitsFor, 'prose'], ['Since', m => muted(clock(m.began))])),
        card('Links', {}, unless(data.links, links)),
        columns(card('Aspects', {}, unless(data.aspects, list => aspects(list, data.status.aspects))), card('Lanes', {}, unless(data.status, lanes))),
        stepper(page, name, data.held),
      ];
    },
  };
}

function stations(n, usage, history) {
  const station = (title, queue, about) => h('li', h('h3', title),
    h('strong', count(n.queues[queue])), h('small', about), spark(history.points(`${queue} ${n.name}`)));
  return h('ol.chain',
    station('SendQueue', 'send', 'before the Router'),
    station('DestinationQueues', 'destination', usage ? `in ${counted(usage.destinationQueues, 'queue')}` : 'waiting for a link'),
    station('DestinationLinks', 'pending', `unacknowledged, ${bytes(n.outboundBytes)}`),
    station('ReceiveLinks', 'mailboxes', `in mailboxes, ${bytes(n.inboundBytes)}`));
}

const aspects = (list, reports = {}) => table(list, { key: a => a.type, none: 'This node has no aspect' },
  ['Aspect', a => a.type], ['Report', a => payload(reports[a.type]), 'prose']);

const lanes = status => table(status.lanes, { key: l => l.name },
  ['Lane', l => l.name], number('Running', l => l.running), number('Limit', l => l.limit), number('Waiting', l => l.waiting, count, 'warn'), number('Done', l => l.done));
