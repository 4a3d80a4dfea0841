// What the page has measured lately. Nodes keep no history, so a plot begins when its view opens.

const SPAN = 120_000;

export class History {
  #series = new Map();
  #counters = new Map();
  #swept = 0;

  // record adds a value to a series, and returns its points as [time, value].
  record(key, value) {
    const now = performance.now();
    const points = this.points(key).filter(([time]) => time > now - SPAN);
    if (Number.isFinite(value)) points.push([now, value]);
    this.#series.set(key, points);
    this.#sweep(now);
    return points;
  }

  // rate records how fast a counter rises, per second. That is unknown at first, and after a reset.
  // stamp is when it was read, in milliseconds by any one clock.
  rate(key, count, stamp = performance.now()) {
    const last = this.#counters.get(key);
    if (last && Math.abs(stamp - last.stamp) < 400) return this.latest(key); // too soon to tell
    this.#counters.set(key, { time: performance.now(), stamp, count });
    this.record(key, last && count >= last.count ? (count - last.count) * 1000 / (stamp - last.stamp) : NaN);
    return this.latest(key);
  }

  points(key) {
    return this.#series.get(key) ?? [];
  }

  latest(key) {
    return this.points(key).at(-1)?.[1];
  }

  #sweep(now) {
    if (now - this.#swept < SPAN) return;
    this.#swept = now;
    for (const [key, points] of this.#series) if (!(points.at(-1)?.[0] > now - SPAN)) this.#series.delete(key);
    for (const [key, { time }] of this.#counters) if (time < now - SPAN) this.#counters.delete(key);
  }
}
