import { h } from '../lib/dom.js';
import { seconds } from '../lib/format.js';

const peak = points => Math.max(0, ...points.map(([, value]) => value));

// The width stands for the time since the first point, so that a young plot is not all margin.
const spanOf = points => (points.length > 1 ? points.at(-1)[0] - points[0][0] : 0);

// spark draws points from zero up to top.
export function spark(points, tone, top = peak(points) * 1.15) {
  const span = spanOf(points);
  const x = time => (100 - (points.at(-1)[0] - time) / (span || 1) * 100).toFixed(2);
  const line = points.map(([time, value]) => `${x(time)} ${(99 - value / (top || 1) * 98).toFixed(2)}`).join('L');
  return h('svg.spark', { class: top ? tone : 'flat', viewBox: '0 0 100 100', preserveAspectRatio: 'none', 'aria-hidden': 'true' },
    points.length > 1 && [h('path.area', { d: `M${x(points[0][0])} 100L${line}V100Z` }), h('path.line', { d: `M${line}` })]);
}

function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(value));
  return [1, 1.5, 2, 3, 5, 10].find(step => step * unit >= value) * unit;
}

// plot is a spark with a title, its latest value and its scales.
export function plot(title, points, format, tone) {
  const top = peak(points) > 0 ? roundUp(peak(points) * 1.1) : 0;
  return h('figure.plot',
    h('figcaption', h('span', title), h('strong', format(points.at(-1)?.[1]))),
    h('.frame', top > 0 && h('small', format(top)), spark(points, tone, top)),
    h('.axis', h('small', points.length > 1 && `${seconds(Math.round(spanOf(points) / 1000))} ago`), h('small', 'now')));
}
