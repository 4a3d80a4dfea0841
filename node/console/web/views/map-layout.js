// Where things go on the map, in the units of its viewBox.

export const WIDTH = 1100;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));

// layout puts the nodes on an ellipse. Only a few have room for their agents' names.
export function layout(names) {
  const n = names.length;
  const roomy = n <= 6;
  const height = n <= 2 ? 280 : roomy ? 440 : 600;
  const radius = roomy ? (n <= 4 ? 58 : 48) : Math.max(9, Math.min(40, 620 / n));
  const [rx, ry] = roomy ? [n === 3 ? 300 : 270, height / 2 - radius - 28] : [400, 240];
  const first = n === 2 || n === 4 || n === 6 ? -Math.PI + (n === 4) * Math.PI / 4 : -Math.PI / 2;
  const units = names.map((_, i) => [Math.cos(first + 2 * Math.PI * i / n), Math.sin(first + 2 * Math.PI * i / n)]);
  const lowest = Math.max(...units.map(([, y]) => y));
  const highest = Math.min(...units.map(([, y]) => y));
  const places = new Map(names.map((name, i) => {
    const [x, y] = units[i];
    return [name, {
      x: WIDTH / 2 + (n === 1 ? -60 : x * rx * (n === 4 ? 1.3 : 1)),
      y: height / 2 + (n <= 2 ? 0 : ((y - highest) / (lowest - highest) * 2 - 1) * ry),
      side: x < -0.01 ? -1 : 1,
    }];
  }));
  return { places, radius, height, roomy };
}

// seats places a node's dots as a sunflower does its seeds. All discs have the scale
// of the fullest, so that a dot may stand for many agents and the loads can be compared.
export function seats(agents, fullest, radius) {
  const most = Math.floor(radius * radius / 28);
  const n = Math.min(agents, Math.max(Math.ceil(agents * most / fullest), Math.floor(most / 10)));
  const step = (radius * 0.84) / Math.sqrt(Math.max(Math.min(fullest, most), most / 9));
  return Array.from({ length: n }, (_, i) => {
    const r = n === 1 ? 0 : step * Math.sqrt(i + 0.5);
    return { x: r * Math.cos(i * GOLDEN_ANGLE), y: r * Math.sin(i * GOLDEN_ANGLE), size: Math.min(5, step * 0.6) };
  });
}

// arc bends to its own side, so that the two directions between two nodes stay apart.
export function arc(from, to, gap, bend) {
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  const via = { x: (from.x + to.x) / 2 + (to.y - from.y) / length * bend, y: (from.y + to.y) / 2 - (to.x - from.x) / length * bend };
  const toward = end => {
    const share = gap / Math.hypot(via.x - end.x, via.y - end.y);
    return { x: end.x + (via.x - end.x) * share, y: end.y + (via.y - end.y) * share };
  };
  const [start, end] = [toward(from), toward(to)];
  const at = t => ({
    x: (1 - t) ** 2 * start.x + 2 * t * (1 - t) * via.x + t * t * end.x,
    y: (1 - t) ** 2 * start.y + 2 * t * (1 - t) * via.y + t * t * end.y,
  });
  return { path: `M${start.x} ${start.y}Q${via.x} ${via.y} ${end.x} ${end.y}`, at, end, angle: Math.atan2(end.y - via.y, end.x - via.x) * 180 / Math.PI };
}
