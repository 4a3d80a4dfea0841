// The society's events, from a stream that is open only while its view is seen.

import { credentials } from './api.js';

const KEPT = 50;

export class Events {
  list = []; // newest first
  #open;
  #count = 0;
  #closed = new AbortController();

  constructor(heard) {
    this.heard = heard;
    document.addEventListener('visibilitychange', () => document.hidden && this.#open?.abort(), { signal: this.#closed.signal });
  }

  // follow opens the stream, unless it is open. What happened before now, by the node's clock, is listed but is no news.
  follow(now) {
    if (this.#open || document.hidden || this.#closed.signal.aborted) return;
    this.#open = new AbortController();
    // Whatever ended it shows in the polls, and the next of them opens it again.
    this.#read(this.#open.signal, now).catch(() => {}).finally(() => { this.#open = null; });
  }

  // EventSource would not send the session.
  async #read(signal, since) {
    const response = await fetch(`/api/v1/events?recent=${KEPT}`, { headers: credentials(), cache: 'no-store', signal });
    if (!response.ok) return;
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    this.list = [];
    let rest = '';
    for (let chunk; !(chunk = await reader.read()).done;) {
      const blocks = (rest + chunk.value).split('\n\n');
      rest = blocks.pop();
      for (const block of blocks) {
        const data = block.match(/^event: event\ndata: ([^\n]*)/m)?.[1];
        if (data) this.#add(JSON.parse(data), since);
      }
    }
  }

  #add(event, since) {
    this.list = [{ ...event, id: this.#count++ }, ...this.list.slice(0, KEPT - 1)];
    this.heard(event, Date.parse(event.time) >= since);
  }

  close() {
    this.#closed.abort();
    this.#open?.abort();
  }
}
