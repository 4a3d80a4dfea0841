import { signIn } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { field, problem } from './parts.js';
import { brand } from './shell.js';

// gate returns what renders the sign-in form. reason says why a session has ended.
export function gate(app, reason) {
  let failure;

  async function onsubmit(event) {
    event.preventDefault();
    const input = event.target.elements.secret;
    try {
      await signIn(input.value);
      app.gate = null;
      app.refresh();
    } catch (error) {
      failure = error.status === 401 ? 'That is neither the secret nor the admin token.' : error;
      input.select();
      app.redraw();
    }
  }

  // The field has no name, so that no way of submitting the form could put it in an address.
  return () => h('main.gate', h('form.card', { onsubmit },
    brand(),
    h('h1', 'Sign in'),
    field('Secret or admin token',
      h('input', { id: 'secret', type: 'password', required: true, autocomplete: 'off', created: input => input.focus() }),
      ['The token is what ', h('code', 'rove credentials token'), ' prints. This page keeps neither.']),
    failure ? problem(failure) : problem(reason, 'warn'),
    h('button.solid', 'Sign in')));
}
