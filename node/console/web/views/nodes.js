import { h } from '../lib/dom.js';
import { bytes, rate } from '../lib/format.js';
import { isLive } from '../lib/society.js';
import { heading, nodeLink, status, tag } from '../ui/parts.js';
import { spark } from '../ui/plot.js';
import { number, table } from '../ui/table.js';
import { drainProgress, nodeAction } from './node-actions.js';

export function nodes(page) {
  const { society } = page;
  return {
    title: 'Nodes',
    render: () => [
      heading('Nodes', `${society.live.length} of ${society.nodes.length} up`),
      society.live.map(drainProgress),
      h('section.card', table(society.nodes, { key: n => n.name },
        ['Name', n => [nodeLink(n.name), n.name === society.self && tag('this one')]],
        ['Status', n => [status(n.status), n.silent && isLive(n) && tag('no answer', 'warn'), n.database && tag('database', 'warn')]],
        number('Agents', n => n.agents),
        number('Handled', n => n.rate, rate),
        ['', n => spark(society.history.points(`rate ${n.name}`)), 'tight'],
        number('In mailboxes', n => n.queues.mailboxes),
        number('Unacknowledged', n => n.outboundBytes, bytes),
        number('Dead letters', n => n.deadLetters),
        ['', n => h('.actions', nodeAction(page, n))])),
    ],
  };
}
