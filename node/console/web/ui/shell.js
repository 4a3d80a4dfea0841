// What surrounds every view.

import { address, href } from '../lib/address.js';
import { signedIn, Silence } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clock, sentence } from '../lib/format.js';
import { switchTheme } from '../lib/theme.js';
import { menu } from '../views/index.js';
import { icon } from './icons.js';
import { button, problem, status } from './parts.js';

export const brand = about =>
  h('.brand', h('img', { src: '/console/icon.svg', alt: '', width: 32, height: 32 }), h('div', h('strong', 'Rove'), about && h('small.name', about)));

const iconButton = (name, label, onclick) => button(icon(name), onclick, { class: 'plain', title: label, 'aria-label': label });

function entry({ name, title, also }) {
  const current = [name, also].includes(address().view);
  return h('li', h('a', { href: href(name), 'aria-current': current && 'page' }, icon(name), title));
}

function trouble({ failure, heard }) {
  if (!failure) return null;
  const cause = failure instanceof Silence ? `Disconnected. ${sentence(failure.message)}` : failure.message;
  return problem(`${cause.replace(/\.$/, '')}. Trying again${heard ? `; this is how things stood at ${clock(heard)}.` : '…'}`, 'warn');
}

export const shell = app => h('.shell', { key: 'shell' },
  button('Skip to the content', () => document.querySelector('main').focus(), { class: 'skip' }),
  h('aside',
    brand(app.society.name),
    h('nav', { 'aria-label': 'Views' }, menu.map(group => h('ul', group.map(entry)))),
    h('footer.muted',
      app.failure ? status('Disconnected', 'bad') : h('span.status.good', h('span.name', app.society.self ? `Live from ${app.society.self}` : 'Connecting')),
      iconButton('theme', 'Switch between light and dark', switchTheme),
      signedIn() && iconButton('leave', 'Sign out', () => app.leave()))),
  h('main', { tabindex: -1 },
    trouble(app),
    app.page && h('.view', { key: app.page.key, class: app.failure && 'stale' }, app.page.render())));
