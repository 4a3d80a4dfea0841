import { href } from '../lib/address.js';
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { compact, counted, percent } from '../lib/format.js';
import { stage } from '../ui/chain.js';
import { agentLink, card, heading, nodeLink, nothing, problem, status, tag } from '../ui/parts.js';

export function pipelines({ history }) {
  const link = s => stage({
    key: s.agent,
    title: h('a.name', { href: href('agent', { name: s.agent }) }, s.name),
    about: [counted(s.workers, 'worker'), ' on ', nodeLink(s.node)],
    bottleneck: s.bottleneck, rates: history.points(`rate ${s.agent}`), times: history.points(`time ${s.agent}`), busy: s.busy,
    facts: [['Backlog', compact(s.backlog)], ['Failed', compact(s.failures)], ['Busy', percent(s.busy)]],
  });

  return {
    title: 'Pipelines',
    async load() {
      const list = (await get('pipelines', { timeout: '5s' }) ?? []).map(p => ({ ...p, stages: p.stages ?? [] }));
      for (const s of list.flatMap(p => p.stages)) {
        history.record(`rate ${s.agent}`, s.rate);
        history.record(`time ${s.agent}`, s.busy * s.workers / s.rate); // an item's time in a worker, by Little's law
      }
      return list;
    },
    render: list => [
      heading('Pipelines', 'Items pass through stages, and the slowest sets the pace.'),
      !list.length && nothing('No pipelines yet', 'Declare one under a node’s ', h('code', 'pipelines'), '.'),
      list.map(p => card(agentLink(p.name), {
        key: p.name,
        note: [status(p.state), p.to && h('span', 'to ', agentLink(p.to)), p.to && p.bottleneck === p.to && tag('the receiver is the bottleneck', 'warn')],
      }, problem(p.problem, 'warn'), p.stages.map(s => problem(s.problem && `Stage ${s.name}: ${s.problem}`, 'warn')), h('ol.chain', p.stages.map(link)))),
    ],
  };
}
