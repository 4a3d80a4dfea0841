import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { Events } from '../lib/events.js';
import { clock, compact, count, rate, sum } from '../lib/format.js';
import { isBehind } from '../lib/society.js';
import { agentLink, card, columns, empty, figures, heading, nodeLink } from '../ui/parts.js';
import { spark } from '../ui/plot.js';
import { number, table } from '../ui/table.js';
import { drawing, Flights } from './map-drawing.js';
import { drainProgress } from './node-actions.js';

// In a larger society the map names only the busy agents, and asks for no list.
const MOST_NAMED = 400;
const ROWS = 8;

export function map(page) {
  const { society } = page;
  const flights = new Flights();
  const events = new Events((event, news) => {
    if (news && ['moved', 'failed-over'].includes(event.kind)) flights.add(event);
    page.redraw();
  });
  const total = of => sum(society.nodes, of);

  return {
    title: 'Map',
    close: () => events.close(),
    async load() {
      events.follow(society.time);
      return total(n => n.agents) > MOST_NAMED ? [] : (await get('search', { limit: MOST_NAMED })).agents;
    },
    render: agents => [
      heading(society.name, null),
      figures(
        ['Nodes up', `${society.live.length} of ${society.nodes.length}`],
        ['Agents', count(total(n => n.agents))],
        ['Messages handled', rate(society.history.latest('rate')), spark(society.history.points('rate'))],
        ['In mailboxes', compact(society.history.latest('backlog')), spark(society.history.points('backlog'), 'warn')],
        ['Dead letters', count(total(n => n.deadLetters))]),
      society.live.map(drainProgress),
      h('section.card.map', drawing(society, agents, flights), legend),
      columns(
        card('Busiest agents', {}, table(notable(society), { key: a => a.name, none: 'No agent is handling messages' },
          ['Agent', a => agentLink(a.name)], ['Node', a => nodeLink(a.node)],
          number('Rate', a => a.rate, rate), ['Backlog', a => h('span', { class: isBehind(a) ? 'warn' : 'muted' }, count(a.backlog)), 'number'])),
        card('Events', {}, eventList(events.list))),
    ],
  };
}

// notable puts the longest backlogs first, since a stuck agent has no rate.
function notable({ backlogged, busiest }) {
  const byName = new Map([...backlogged.filter(isBehind).slice(0, 3), ...busiest].map(agent => [agent.name, agent]));
  return [...byName.values()].slice(0, ROWS);
}

const eventList = list => (list.length
  ? h('ol.events', list.slice(0, ROWS + 1).map(e => h('li', { key: e.id }, h('time', clock(e.time)), h('span', e.text))))
  : empty('Nothing has happened lately'));

const legend = h('ul.legend', [['idle', 'agent'], ['busy', 'busy'], ['behind', 'with a backlog'], ['moving', 'moving']].map(
  ([style, text]) => h('li', { class: style }, text)));
