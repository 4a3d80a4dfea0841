// Calls to this node's admin API, and the session that admits them.

// A session is a token that runs out, and stays in this tab. The secret is never kept.
const SESSION = 'rove.session';
const READ_TIME = 15_000;

// Refusal is an answer that is not a success. Any other failure of a call is a Silence.
export class Refusal extends Error {
  constructor(status, body) {
    super(body?.error ?? `the node answered with status ${status}`);
    Object.assign(this, { status, class: body?.class });
  }
}

export class Silence extends Error {}

// parse keeps integers that a double would round, where the browser can.
export function parse(text) {
  if (!JSON.rawJSON || !/\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, { source }) =>
    Number.isInteger(value) && !Number.isSafeInteger(value) ? JSON.rawJSON(source) : value);
}

export function queryOf(values) {
  const text = new URLSearchParams(Object.entries(values ?? {}).filter(([, v]) => v != null && v !== '')).toString();
  return text && `?${text}`;
}

export function credentials() {
  const session = sessionStorage.getItem(SESSION);
  return session ? { Authorization: `Bearer ${session}` } : {};
}

async function exchange(method, url, body, headers) {
  let response, text;
  try {
    response = await fetch(url, {
      method,
      cache: 'no-store', // or tabs that ask the same would wait for each other
      body: typeof body === 'object' ? JSON.stringify(body) : body,
      headers: { ...headers, ...credentials() },
      signal: method === 'GET' ? AbortSignal.timeout(READ_TIME) : null,
    });
    text = await response.text();
  } catch {
    throw new Silence(method === 'GET' ? 'The node does not answer.' : 'The node did not answer, so the outcome is unknown.');
  }
  const answer = response.headers.get('Content-Type')?.includes('json') ? parse(text) : null;
  if (!response.ok) throw new Refusal(response.status, answer);
  return answer;
}

// call sends an object as JSON, and a string as it is.
export const call = (method, path, { query, body, headers } = {}) => exchange(method, `/api/v1/${path}${queryOf(query)}`, body, headers);
export const get = (path, query) => call('GET', path, { query });
export const post = (path, body, query) => call('POST', path, { body, query });

// orError lets one part of a view fail while the others show.
export const orError = promise => promise.catch(error => error);

// segment puts a name in a path.
export function segment(name) {
  if (/^\.\.?$/.test(name)) throw new Error(`A browser cannot address the name “${name}”. Use the command line.`);
  return encodeURIComponent(name);
}

export const admitted = async () => (await exchange('GET', '/session')).admitted;
export const signedIn = () => sessionStorage.getItem(SESSION) != null;
export const signOut = () => sessionStorage.removeItem(SESSION);

export async function signIn(secret) {
  sessionStorage.setItem(SESSION, (await exchange('POST', '/session', { secret })).session);
}
