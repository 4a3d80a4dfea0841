// Opens the view that the address names, and follows the node: answering, silent, or asking for its secret.

import { address } from './lib/address.js';
import { admitted, signedIn, signOut, Silence } from './lib/api.js';
import { draw } from './lib/dom.js';
import { Poll } from './lib/poll.js';
import { Society } from './lib/society.js';
import { applyTheme } from './lib/theme.js';
import { Page } from './page.js';
import { gate } from './ui/gate.js';
import { shell } from './ui/shell.js';
import { viewNamed } from './views/index.js';

const app = {
  society: new Society(),
  page: null,
  gate: null, // renders the sign-in form, while that is shown
  failure: null,
  heard: null, // when the node last answered

  refresh: () => poll.now(),
  redraw() {
    if (!pending) pending = requestAnimationFrame(render);
  },
  leave(reason) {
    signOut();
    app.page?.close();
    Object.assign(app, { society: new Society(), page: null, failure: null, heard: null, gate: gate(app, reason) });
    app.redraw();
  },
};

let pending = 0;
const poll = new Poll(follow);

function render() {
  pending = 0;
  document.title = [app.page?.title, app.society.name, 'Rove'].filter(Boolean).join(' · ');
  draw(document.getElementById('app'), app.gate ? app.gate() : shell(app));
}

async function follow() {
  if (app.gate) return;
  try {
    if (!app.page && !await admitted()) throw Object.assign(new Error(), { status: 401 });
    await app.society.load();
    if (app.gate) return;
    const recovered = app.failure;
    Object.assign(app, { failure: null, heard: new Date() });
    if (!app.page) open();
    else if (recovered) app.page.reload();
  } catch (error) {
    if (app.gate) return;
    if (error.status === 401) app.leave(signedIn() && 'The session has run out, or the secret has changed.');
    else app.failure = error.status === 503 ? new Silence(error.message) : error;
  }
  app.redraw();
}

function open() {
  const { view, params } = address();
  app.page?.close();
  app.page = new Page(viewNamed(view), params, app);
}

addEventListener('hashchange', () => {
  if (!app.page) return;
  open();
  render();
  scrollTo(0, 0);
  if (document.activeElement === document.body) document.querySelector('main').focus({ preventScroll: true });
});

addEventListener('keydown', event => {
  const search = document.querySelector('input[type=search]');
  if (event.key !== '/' || event.ctrlKey || event.metaKey || !search || event.target.closest('input, textarea, select, dialog')) return;
  event.preventDefault();
  search.focus();
});

applyTheme();
