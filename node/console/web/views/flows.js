import { go, href } from '../lib/address.js';
import { get, orError } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clock, compact, counted, seconds } from '../lib/format.js';
import { stage } from '../ui/chain.js';
import { card, heading, muted, nodeLink, nothing, problem, some, status, tag, unless } from '../ui/parts.js';
import { number, table } from '../ui/table.js';

// A stage is the bottleneck if its work has waited longest, and over this many seconds.
const LATE = 1;

function bottleneckOf(stages) {
  const late = stages.filter(s => s.ready > 0 && s.oldestSeconds > LATE || s.waiting > s.workers);
  return late.sort((a, b) => b.oldestSeconds - a.oldestSeconds || b.waiting - a.waiting)[0];
}

export function flows({ history, params }) {
  const link = (s, bottleneck) => stage({
    key: s.name,
    title: h('span.name', { title: s.name }, s.name),
    about: s.nodes.length ? [counted(s.workers, 'worker'), ' on ', some(s.nodes, nodeLink)] : 'No node serves it',
    bottleneck, rates: history.points(`rate ${s.name}`), times: history.points(`time ${s.name}`), busy: s.workers ? s.running / s.workers : 0,
    facts: [['Waiting', compact(s.ready + s.waiting)], ['Longest', seconds(s.oldestSeconds)],
      ['Dead', s.dead ? h('a', { href: href('letters') }, h('span.bad', compact(s.dead))) : '0']],
  });

  function onsubmit(event) {
    event.preventDefault();
    go('flows', { trace: event.target.elements.trace.value });
  }

  return {
    title: 'Flows',
    async load() {
      const [found, trace] = await Promise.all([get('flows', { timeout: '5s' }), params.trace && orError(get('flow-trace', { trace: params.trace, timeout: '5s' }))]);
      const stages = found.stages.filter(s => !s.name.startsWith('@') || s.dead > 0); // the built-in ones come and go
      for (const s of stages) {
        history.rate(`rate ${s.name}`, s.handled);
        history.record(`time ${s.name}`, s.handled ? s.paceSeconds : NaN);
      }
      return { stages, problems: found.problems ?? [], trace };
    },
    render({ stages, problems, trace }) {
      const slowest = bottleneckOf(stages);
      return [
        heading('Flows', 'Each endpoint is a list of stages, which any of its nodes can run.',
          h('form', { onsubmit }, h('input', { type: 'search', name: 'trace', placeholder: 'Find a flow by its trace id', 'aria-label': 'Trace id', initial: params.trace }))),
        problems.map(text => problem(text, 'warn')),
        trace && card(`Flow ${params.trace}`, { note: trace.status && status(trace.status) }, unless(trace, hops)),
        !stages.length && nothing('No endpoints yet', 'A program gives them to its nodes with ', h('code', 'node.WithEndpoints'), '.'),
        h('.endpoints', [...Map.groupBy(stages, s => s.endpoint)].map(([endpoint, own]) =>
          h('div', { key: endpoint, style: { '--stages': own.length } }, card(h('span.name', endpoint), {
            key: endpoint, note: own[0].stopped.length > 0 && tag(`stopped on ${own[0].stopped.join(', ')}`, 'warn'),
          }, h('ol.chain', own.map(s => link(s, s === slowest))))))),
      ];
    },
  };
}

const hops = trace => table([...trace.hops, ...trace.messages], { none: 'No node knows of this flow' },
  ['Began', hop => muted(hop.began && clock(hop.began))], ['Stage', hop => hop.stage], ['Node', hop => nodeLink(hop.node)],
  number('Took', hop => hop.tookSeconds, seconds),
  ['Outcome', hop => (hop.status ? [hop.status, hop.cause && `: ${hop.cause}`] : hop.failure ?? 'done'), 'prose']);
