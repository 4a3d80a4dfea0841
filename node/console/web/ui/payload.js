import { h } from '../lib/dom.js';
import { cut, json } from '../lib/format.js';
import { code, muted } from './parts.js';

const SHORT = 40;

// payload shows a value in a cell, folded if it is long.
export function payload(value) {
  if (value === undefined) return muted('–');
  const line = json(value);
  return line.length <= SHORT ? h('code.short', line) : h('details', h('summary', h('code', cut(line, SHORT))), code(value));
}
