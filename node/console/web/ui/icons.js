import { h } from '../lib/dom.js';

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const paths = {
  map: `${ring(10, 4.5, 2)}${ring(4.5, 14.5, 2)}${ring(15.5, 14.5, 2)}M9 6.5l-3.5 6M11 6.5l3.5 6M6.5 14.5h7`,
  agents: `${ring(6, 6, 2.2)}${ring(14, 6, 2.2)}${ring(6, 14, 2.2)}${ring(14, 14, 2.2)}`,
  nodes: 'M3.5 4h13v5h-13zM3.5 11.5h13v5h-13zM6.5 6.5h.1M6.5 14h.1',
  topics: `${ring(10, 10, 1.2)}M6.8 6.8a4.5 4.5 0 0 0 0 6.4M13.2 6.8a4.5 4.5 0 0 1 0 6.4M4.5 4.5a7.8 7.8 0 0 0 0 11M15.5 4.5a7.8 7.8 0 0 1 0 11`,
  queues: 'M3 5.5h14M3 14.5h14M8 8.5v3M11.5 8.5v3M15 8.5v3',
  routes: 'M3 10h4c4 0 3-5 7-5h3M7 10c4 0 3 5 7 5h3',
  pipelines: 'M3 6l4 4-4 4M8 6l4 4-4 4M13 6l4 4-4 4',
  flows: 'M3.5 6.5h13l-3-3M16.5 13.5h-13l3 3',
  letters: 'M3 5h14v10.5H3zM3 5.5l7 5.5 7-5.5',
  config: `M3 6h7M14 6h3M3 14h3M10 14h7${ring(12, 6, 2)}${ring(8, 14, 2)}`,
  theme: `${ring(10, 10, 6.5)}M10 3.5v13M11.2 3.8v12.4M12.4 4.2v11.6M13.6 4.8v10.4M14.8 6v8M15.8 8v4`,
  leave: 'M8 4H4v12h4M8.5 10H17l-3-3M17 10l-3 3',
};

export const icon = name => h('svg.icon', { viewBox: '0 0 20 20', 'aria-hidden': 'true' }, h('path', { d: paths[name] }));
