import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, rate } from '../lib/format.js';
import { agentLink, card, heading, nodeLink, nothing, problem, status } from '../ui/parts.js';
import { spark } from '../ui/plot.js';
import { number, table } from '../ui/table.js';

const keyOf = (route, target) => JSON.stringify([route.name, target.name]);

export const routes = ({ history }) => ({
  title: 'Routes',
  async load() {
    const list = await get('routes', { timeout: '5s' });
    for (const route of list) for (const target of route.targets ?? []) history.rate(keyOf(route, target), target.handled);
    return list;
  },
  render: list => [
    heading('Routes', 'A route passes each message on to the targets that its policy picks.'),
    !list.length && nothing('No routes yet', 'Declare one under a node’s ', h('code', 'routes'), '.'),
    list.map(route => card(agentLink(route.name), {
      key: route.name,
      note: [h('span', route.policy), h('span', 'on ', nodeLink(route.node)), `${count(route.taken)} taken, ${count(route.refused)} refused, ${count(route.unrouted)} unrouted`],
    }, problem(route.problem), table(route.targets, { key: t => t.name, none: 'No targets' },
      ['Target', t => agentLink(t.name)], ['Status', t => (t.reachable ? status('reachable', 'good') : status('unreachable'))],
      number('Rate', t => history.latest(keyOf(route, t)), rate), ['', t => spark(history.points(keyOf(route, t))), 'tight'],
      number('Handled', t => t.handled), number('Failed', t => t.failed, count, 'bad'), number('Outstanding', t => t.outstanding)))),
  ],
});
