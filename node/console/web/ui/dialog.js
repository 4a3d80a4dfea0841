// Questions that need an answer, and notices that need none.

import { draw, h } from '../lib/dom.js';
import { sentence } from '../lib/format.js';
import { button, problem } from './parts.js';

const NOTICE_TIME = 6000;

export function notify(text, tone = 'good') {
  const notice = document.getElementById('notices').appendChild(document.createElement('div'));
  notice.className = `notice ${tone}`;
  draw(notice, h('span', sentence(text)), button('×', () => notice.remove(), { class: 'plain', 'aria-label': 'Dismiss' }));
  if (tone === 'good') setTimeout(() => notice.remove(), NOTICE_TIME); // a failure stays until it is read
}

// attempt runs an action that has no dialog, and tells how it went.
export async function attempt(page, action) {
  try {
    const outcome = await action();
    if (outcome) notify(outcome);
  } catch (error) {
    notify(error.message, 'bad');
  }
  page.refresh();
}

// dialog calls submit with the values of its fields. If that returns text, the dialog closes
// with that as a notice. Otherwise it stays, and shows its body and verb anew if they are functions.
export function dialog(page, { title, body, verb, danger, wide, submit, edited }) {
  const element = document.body.appendChild(document.createElement('dialog'));
  const now = value => (typeof value === 'function' ? value() : value);
  let busy = false;
  let failure;

  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    const values = Object.fromEntries(new FormData(event.target));
    [busy, failure] = [true, null];
    show();
    try {
      const outcome = await submit(values);
      if (outcome) {
        element.close();
        notify(outcome);
      }
    } catch (error) {
      failure = error;
      if (!element.open) notify(error.message, 'bad');
    }
    busy = false;
    show();
    page.refresh();
  }

  function oninput(event) {
    edited?.(event.target);
    show();
  }

  const show = () => draw(element, h('form', { onsubmit, oninput, 'aria-busy': String(busy) },
    h('h2', { id: 'question' }, title),
    h('.body', now(body), problem(failure)),
    h('.actions',
      button(busy ? 'Close' : 'Cancel', () => element.close(), { autofocus: danger }),
      h('button', { class: danger ? 'danger solid' : 'solid', 'aria-disabled': String(busy) }, now(verb)))));

  element.classList.toggle('wide', Boolean(wide));
  element.setAttribute('aria-labelledby', 'question');
  element.onclose = () => element.remove();
  show();
  element.showModal();
}

export const confirm = (page, title, consequence, verb, submit) =>
  dialog(page, { title, body: h('p', consequence), verb, danger: true, submit });

export function closeDialogs() {
  for (const element of document.querySelectorAll('dialog')) element.close();
}
