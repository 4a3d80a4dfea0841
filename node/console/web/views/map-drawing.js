// Nodes as discs, agents as dots in them, traffic as streams between them, and moves as flights.

import { href } from '../lib/address.js';
import { h } from '../lib/dom.js';
import { counted, cut, rate } from '../lib/format.js';
import { isBehind, isLive } from '../lib/society.js';
import { arc, layout, seats, WIDTH } from './map-layout.js';

const FLIGHT_TIME = 1800;
const MOST_FLIGHTS = 12;
const MOST_STREAMS = 60;
const NAMED = 3;

const place = ({ x, y }) => `translate(${x} ${y})`;

// Flights are the moves that are being shown.
export class Flights {
  #all = [];
  #count = 0;

  // Moves that leave together on one way share a flight.
  add({ agent, count = 1, from, to }) {
    const boarding = this.#all.find(flight => !flight.began && flight.from === from && flight.to === to);
    if (boarding) Object.assign(boarding, { agent: null, count: boarding.count + count });
    else if (from !== to && this.#all.length < MOST_FLIGHTS) this.#all.push({ id: this.#count++, agent, count, from, to });
  }

  // now returns those in the air. A flight begins when it is first drawn.
  now() {
    for (const flight of this.#all) flight.began ??= performance.now();
    this.#all = this.#all.filter(flight => performance.now() - flight.began < 1.5 * FLIGHT_TIME);
    return this.#all;
  }
}

export function drawing(society, agents, flights) {
  const plan = layout(society.nodes.map(node => node.name));
  const fullest = Math.max(...society.nodes.map(node => node.agents));
  const ways = society.nodes
    .flatMap(node => node.traffic.map(way => ({ ...way, from: node.name, held: society.member(way.to)?.status === 'failed' })))
    .filter(way => way.from !== way.to && way.rate > 0 && plan.places.has(way.to))
    .sort((a, b) => b.rate - a.rate).slice(0, MOST_STREAMS)
    .sort((a, b) => `${a.from} ${a.to}`.localeCompare(`${b.from} ${b.to}`));
  return h('svg', { viewBox: `0 0 ${WIDTH} ${plan.height}`, role: 'group', 'aria-label': 'Nodes, their agents and the traffic between them' },
    h('g', ways.map(way => stream(way, plan))),
    h('g', society.nodes.map(node => disc(node, residents(node, society, agents), fullest, plan))),
    h('g', flights.now().map(each => flight(each, plan))));
}

// residents are the agents of a node whose names are known, the notable ones first.
function residents(node, { busiest, backlogged }, listed) {
  const byName = new Map();
  for (const agent of [...backlogged.filter(isBehind), ...busiest, ...listed]) {
    if (agent.node === node.name && !byName.has(agent.name)) byName.set(agent.name, agent);
  }
  const moving = new Set(node.moves.map(move => move.agent));
  return [...byName.values()].map(agent => ({
    ...agent, style: moving.has(agent.name) ? 'moving' : isBehind(agent) ? 'behind' : agent.rate > 0 ? 'busy' : 'idle',
  }));
}

function stream(way, { places, radius, roomy }) {
  const ends = [places.get(way.from), places.get(way.to)];
  const { path, end, angle } = arc(...ends, radius + 14, roomy ? 44 : 20);
  const weight = Math.min(5, Math.max(0, Math.floor(Math.log10(way.rate))));
  return h('g.stream', { key: JSON.stringify([way.from, way.to]), class: way.held && 'held', style: { '--weight': weight } },
    h('title', `${way.from} to ${way.to}: ${rate(way.rate)}${way.held ? ', which wait at their senders' : ''}`),
    h('path.bed', { d: path }),
    h('path.current', { d: path }),
    h('path.head', { d: 'M-3 -4L5 0L-3 4Z', transform: `${place(end)} rotate(${angle})` }),
    places.size <= 4 && h('text', arc(...ends, radius + 9, 100).at(places.size > 3 ? 0.28 : 0.5), rate(way.rate)));
}

function disc(node, agents, fullest, { places, radius, roomy }) {
  const at = places.get(node.name);
  const state = node.silent && isLive(node) ? 'silent' : node.status;
  const named = roomy ? agents.slice(0, NAMED) : [];
  const about = [state !== 'alive' && state, counted(node.agents, 'agent'), roomy && node.rate > 0 && rate(node.rate)];
  const dots = seats(node.agents, fullest, radius);
  const byName = agents.slice(0, dots.length).sort((a, b) => a.name.localeCompare(b.name)); // so that each keeps its seat
  const top = -(named.length * 18 + (named.length ? 24 : 16)) / 2 + 5;
  return h('g.disc', { key: node.name, class: state, transform: place(at) },
    h('circle.rim', { r: radius }),
    dots.map((seat, i) => dot(seat, byName[i])),
    h('g', { transform: place({ x: at.side * (radius + (roomy ? 20 : 8)), y: top }), 'text-anchor': at.side < 0 ? 'end' : 'start' },
      h('a', { href: href('node', { name: node.name }) }, h('text.title', cut(node.name, roomy ? 20 : 12))),
      radius > 20 && h('text.about', { y: 18 }, about.filter(Boolean).join(' · ')),
      named.map((agent, i) => h('a', { key: agent.name, href: href('agent', { name: agent.name }) },
        h('circle', { class: agent.style, cx: at.side * 3, cy: 37 + i * 18, r: 3 }),
        h('text.resident', { x: at.side * 13, y: 41 + i * 18 }, cut(agent.name, 22))))));
}

// The list of agents is the way to them by keyboard: there may be hundreds of dots.
function dot({ x, y, size }, agent) {
  const circle = h('circle', { class: agent?.style ?? 'idle', cx: x, cy: y, r: size });
  return agent ? h('a', { href: href('agent', { name: agent.name }), tabindex: -1 }, h('title', agent.name), circle) : circle;
}

function flight({ id, agent, count, from, to }, { places, radius }) {
  if (!places.has(from) || !places.has(to)) return null;
  const { path, at } = arc(places.get(from), places.get(to), radius, 0);
  const text = cut(agent ?? counted(count, 'agent'), 22);
  const width = 34 + text.length * 6.6;
  const frames = Array.from({ length: 25 }, (_, i) => at(i / 24)).map(({ x, y }) => ({ transform: `translate(${x}px, ${y}px)` }));
  // With reduced motion it rests halfway, on its trail.
  const created = element => matchMedia('(prefers-reduced-motion: reduce)').matches ||
    element.animate(frames, { duration: FLIGHT_TIME, easing: 'ease-in-out', fill: 'forwards' });
  return h('g.flight', { key: id },
    h('path', { d: path }),
    h('g', { transform: place(at(0.5)), created },
      h('rect', { x: -width / 2, y: -12, width, height: 24, rx: 12 }),
      h('circle', { cx: 13 - width / 2, r: 3.5 }),
      h('text', { x: 6, y: 4 }, text)));
}
