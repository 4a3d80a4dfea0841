// The small pieces that views are made of.

import { href } from '../lib/address.js';
import { h } from '../lib/dom.js';
import { json, sentence } from '../lib/format.js';

export const link = (view, name) => name && h('a.name', { href: href(view, { name }), title: name }, name);
export const agentLink = name => link('agent', name);
export const nodeLink = name => link('node', name);
export const muted = (...content) => h('span.muted', content);

// some shows the first few of a list, and counts the rest.
export const some = (names, show, most = 3) =>
  h('span.some', names.slice(0, most).map(show), names.length > most && muted(`+${names.length - most}`), !names.length && muted('–'));

const tones = new Map(Object.entries({
  good: ['alive', 'running', 'in-use'],
  warn: ['draining', 'reserved', 'starting', 'changing', 'connecting', 'bottleneck', 'stalled', 'paused', 'holding', 'moving', 'away'],
  bad: ['failed', 'unreachable', 'halted', 'silent', 'down', 'refused'],
}).flatMap(([tone, words]) => words.map(word => [word, tone])));

export const status = (word, tone = tones.get(word)) => h('span.status', { class: tone }, word.replace('-', ' '));
export const tag = (text, tone) => h('span.tag', { class: tone }, text);

export const heading = (title, about, ...actions) =>
  h('header.heading', h('div', h('h1', title), about && h('p', about)), h('.actions', actions));

export const card = (title, { actions, note, key = title }, ...content) =>
  h('section.card', { key }, h('header', h('h2', title), note && h('span.note', note), actions && h('.actions', actions)), content);

export const columns = (...content) => h('.columns', content);
export const empty = (title, ...hint) => h('.empty', h('strong', title), hint.length > 0 && h('p', hint));
export const nothing = (title, ...hint) => h('section.card', empty(title, ...hint));
export const problem = (error, tone = 'bad') => error && h('p.problem', { class: tone, role: 'alert' }, sentence(error.message ?? error));
export const code = value => h('pre', { tabindex: 0 }, json(value, 2));

// unless shows a value, or the error that came in its place.
export const unless = (value, show) => (value instanceof Error ? problem(value) : show(value));

// figures takes [label, value, drawing] for each.
export const figures = (...list) =>
  h('dl.figures', list.filter(Boolean).map(([label, value, drawing]) => h('div', h('dt', label), h('dd', h('span', value), drawing))));

export const button = (label, onclick, attributes) => h('button', { type: 'button', onclick, ...attributes }, label);
export const field = (label, control, hint) => h('label.field', h('span', label), control, hint && h('small', hint));

export const options = (values, chosen) => values.map(value => {
  const [key, label] = Array.isArray(value) ? value : [value, value];
  return h('option', { key, value: key, selected: key === chosen }, label);
});

export const meter = (share, label, tone) =>
  h('span.meter', { role: 'progressbar', class: tone, 'aria-label': label, 'aria-valuenow': Math.round(share * 100) },
    h('span', { style: { width: `${Math.min(1, share) * 100}%` } }));

export const tabs = (label, list) =>
  h('nav.tabs', { 'aria-label': label }, list.map(([text, to, current]) => h('a', { href: to, 'aria-current': current && 'page' }, text)));
