import { h } from '../lib/dom.js';
import { rate, seconds } from '../lib/format.js';
import { meter, tag } from './parts.js';
import { spark } from './plot.js';

// stage is a link in the chain of a pipeline or an endpoint. rates and times are series; facts are [label, value].
export function stage({ key, title, about, bottleneck, rates, times, busy, facts }) {
  const tone = bottleneck && 'warn';
  const line = (label, points, format) => h('.line', h('small', label), h('span', format(points.at(-1)?.[1])), spark(points, tone));
  return h('li', { key, class: bottleneck && 'bottleneck' },
    h('h3', title, bottleneck && tag('bottleneck', 'warn')),
    h('small', about),
    line('Rate', rates, rate),
    line('Latency', times, seconds),
    h('dl', facts.map(([label, value]) => h('div', h('dt', label), h('dd', value)))),
    meter(busy, 'Share of its workers that are busy', tone));
}
