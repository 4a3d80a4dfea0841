// The node searches and pages, so the page holds only what it shows.

import { href } from '../lib/address.js';
import { get } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count, counted } from '../lib/format.js';
import { agentLink, empty, heading, muted, nodeLink, options, status, tag } from '../ui/parts.js';
import { number, pager, table } from '../ui/table.js';

const PAGE = 50;

export function agents(page) {
  const filter = { text: page.params.text, on: page.params.on, kind: page.params.kind };
  let starts = []; // the name after which each page begins, from the second to the one shown
  let turning = false;

  const narrow = key => event => {
    filter[key] = event.target.value;
    history.replaceState(null, '', href('agents', filter));
    turn([]);
  };

  function turn(to) {
    [starts, turning] = [to, true];
    page.reload();
  }

  const controls = () => h('.controls',
    h('input', { type: 'search', placeholder: 'Search by name', 'aria-label': 'Name', initial: filter.text, oninput: narrow('text') }),
    h('input', { placeholder: 'Any kind', 'aria-label': 'Kind', size: 12, initial: filter.kind, oninput: narrow('kind') }),
    h('select', { 'aria-label': 'Node', onchange: narrow('on') }, options([['', 'All nodes'], ...page.society.nodes.map(n => n.name)], filter.on)));

  function list({ agents, total, next, skipped }) {
    if (!total) {
      return Object.values(filter).some(Boolean)
        ? empty('No agent matches')
        : empty('No agents yet', 'Start one with ', h('code', 'rove spawn NAME KIND'), '.');
    }
    return [
      table(agents, { key: a => a.name },
        ['Name', a => [agentLink(a.name), a.durable && tag('durable')]], ['Kind', a => muted(a.kind)],
        ['Node', a => nodeLink(a.node)], ['Status', a => status(a.status)], number('Epoch', a => a.epoch)),
      (next || skipped > 0) && pager(`${count(skipped + 1)}–${count(skipped + agents.length)} of ${count(total)}`,
        skipped > 0 && (() => turning || turn(starts.slice(0, -1))), next && (() => turning || turn([...starts, next]))),
    ];
  }

  return {
    title: 'Agents',
    async load() {
      const asked = starts;
      const found = await get('search', { ...filter, limit: PAGE, after: asked.at(-1) });
      turning = asked !== starts;
      return { ...found, skipped: asked.length * PAGE };
    },
    render: found => [heading('Agents', counted(found.total, 'agent'), controls()), h('section.card', list(found))],
  };
}
