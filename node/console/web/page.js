import { h } from './lib/dom.js';
import { Silence } from './lib/api.js';
import { Poll } from './lib/poll.js';
import { History } from './lib/series.js';
import { closeDialogs } from './ui/dialog.js';
import { empty, heading, nothing, problem } from './ui/parts.js';
import { sentence } from './lib/format.js';

// Page is a view while it is open. A view is a function of its page that returns
// {title, render(data), load(), close()}, of which the last two are optional.
export class Page {
  static #opened = 0;
  key = Page.#opened++;
  history = new History();
  #view;
  #poll;
  #data;
  #failure;

  constructor(view, params, app) {
    Object.assign(this, { params, society: app.society, redraw: app.redraw, app });
    this.#view = view(this);
    if (this.#view.load) this.#poll = new Poll(() => this.#load());
  }

  async #load() {
    if (this.app.failure) return;
    try {
      this.#data = await this.#view.load();
      this.#failure = null;
    } catch (error) {
      this.#failure = error;
    }
    this.redraw();
  }

  get title() {
    return this.#view.title;
  }

  // reload asks for the view's data now, and refresh for the society's too.
  reload() {
    this.#poll?.now();
  }

  refresh() {
    this.app.refresh();
    this.reload();
  }

  // render keeps the last data in sight through a failure, unless that says it is gone.
  render() {
    const failure = this.#failure;
    const loaded = !this.#poll || this.#data !== undefined;
    if (failure && (!loaded || failure.status === 404)) {
      return [heading(this.title), nothing(failure.status === 404 ? 'Not found' : 'This cannot be shown', sentence(failure.message))];
    }
    if (!loaded) return [heading(this.title), h('.loading', empty('Loading…'))];
    const explained = failure instanceof Silence && this.app.failure;
    try {
      return [!explained && problem(failure), this.#view.render(this.#data)];
    } catch (error) { // as from a node of another version; the other views still work
      reportError(error);
      return [heading(this.title), nothing('This cannot be shown', error.message)];
    }
  }

  close() {
    this.#poll?.stop();
    this.#view.close?.();
    closeDialogs();
  }
}
