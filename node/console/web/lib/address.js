// The part of the address after #, which says what to show and never what to do.

import { queryOf } from './api.js';

export const href = (view, params) => `#/${view}${queryOf(params)}`;

export function address() {
  const [, view, query] = location.hash.match(/^#\/([^?]*)(.*)$/s) ?? [];
  return { view: view || 'map', params: Object.fromEntries(new URLSearchParams(query)) };
}

export function go(view, params) {
  location.hash = href(view, params);
}
