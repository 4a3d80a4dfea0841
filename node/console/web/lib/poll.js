const EVERY = 1000;

// Poll runs a job about once a second, one run at a time, and not while the tab is hidden.
export class Poll {
  #job;
  #timer;
  #running = false;
  #again = false;
  #stopped = new AbortController();

  constructor(job) {
    this.#job = job;
    document.addEventListener('visibilitychange', () => this.now(), { signal: this.#stopped.signal });
    queueMicrotask(() => this.now());
  }

  // now runs it at once, or as soon as the run under way has ended.
  async now() {
    clearTimeout(this.#timer);
    if (this.#stopped.signal.aborted || document.hidden) return;
    this.#again = this.#running;
    if (this.#running) return;
    this.#running = true;
    const began = performance.now();
    try {
      await this.#job();
    } finally {
      this.#running = false;
      // A node that is slow to answer is asked less often.
      const rest = Math.min(Math.max(EVERY, 2 * (performance.now() - began)), 5 * EVERY);
      this.#timer = setTimeout(() => this.now(), this.#again ? 0 : rest);
    }
  }

  stop() {
    this.#stopped.abort();
    clearTimeout(this.#timer);
  }
}
