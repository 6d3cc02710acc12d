import { traceHeaders } from '../telemetry/spans.ts';
import { Failure } from '../values/errors.ts';
import { encode, withQuery } from './encoding.ts';
import type { Placement, StreamRequest } from './outbound.ts';

/** One request on the wire. Header names are in lower case. */
export interface Message {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body?: string | Uint8Array;
}

export const BEARER: Placement = { header: 'authorization', prefix: 'Bearer ' };
/** These frame and route the request, so only the HTTP client writes them. */
export const CONNECTION_HEADERS =
  /^(?:host|content-length|transfer-encoding|connection|keep-alive|upgrade|expect|te)$/i;
const REDIRECTS = new Set([301, 302, 303, 307, 308]);
const OWN_HEADERS = { 'user-agent': 'percolate-serverless' };

export function firstMessage({ url, method, headers: given, body }: StreamRequest): Message {
  const headers: Message['headers'] = { ...OWN_HEADERS, ...traceHeaders() };
  for (const name in given) headers[name.toLowerCase()] = given[name] as string;
  return { url, method, body, headers };
}

/** Where a reply redirects to, if it does. */
export function redirectOf(status: number, headers: Record<string, string>): string | undefined {
  return REDIRECTS.has(status) ? headers.location : undefined;
}

/** The request that a redirect asks for. Another origin gets none of the author's headers. */
export function redirected({ url: from, method, headers, body }: Message, status: number, location: string): Message {
  if (!URL.canParse(location, from.href)) throw new Failure('it redirects to something that is not a URL');
  const url = new URL(location, from);
  const { 'content-type': type, ...others } = headers;
  const kept = url.origin === from.origin ? others : OWN_HEADERS;
  // Browsers also turn a POST into a GET on a 301, which would report a write that never happened as a success.
  const becomesGet = (status === 303 && method !== 'HEAD') || (status === 302 && method === 'POST');
  if (becomesGet) return { url, method: 'GET', headers: kept };
  return { url, method, body, headers: { ...kept, ...(type && { 'content-type': type }) } };
}

export function withSecret(message: Message, placement: Placement, secret: string): Message {
  if ('query' in placement) {
    const url = withQuery(withoutSecret(message, placement).url, [`${encode(placement.query)}=${encode(secret)}`]);
    return { ...message, url };
  }
  const name = placement.header.toLowerCase();
  const otherCookies = name === 'cookie' && message.headers.cookie ? `; ${message.headers.cookie}` : '';
  const value = `${placement.prefix ?? ''}${asSent(placement, secret)}${otherCookies}`;
  return { ...message, headers: { ...message.headers, [name]: value } };
}

/** A redirect often repeats the query string, and with it a secret that was placed there. */
export function withoutSecret(message: Message, placement: Placement): Message {
  if (!('query' in placement && message.url.searchParams.has(placement.query))) return message;
  const url = new URL(message.url);
  url.searchParams.delete(placement.query);
  return { ...message, url };
}

export function asSent(placement: Placement, secret: string): string {
  return 'header' in placement && placement.base64 ? Buffer.from(secret).toString('base64') : secret;
}

export function checkMessage({ url, headers }: Message): void {
  if (url.protocol !== 'https:' && url.protocol !== 'http:') throw new Failure('only http and https can be called');
  if (url.username || url.password) throw new Failure('a URL cannot hold a password: use credential_ref');
  for (const [name, value] of Object.entries(headers)) {
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw new Failure(`${JSON.stringify(name)} is not a header name`);
    if (CONNECTION_HEADERS.test(name)) throw new Failure(`header ${name} cannot be set`);
    if (/[^\t\x20-\x7e\x80-\xff]/.test(value)) {
      throw new Failure(`header ${name} holds a line break or another character that a header cannot carry`);
    }
  }
}
