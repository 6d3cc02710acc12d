import { createParser } from 'eventsource-parser';
import type { AgUiEvent } from '../../api/ag-ui/events.ts';
import { parseJson, writeJson } from '../../values/json.ts';
import type { Page } from './shapes.ts';

const BASE = location.origin + location.pathname.replace(/\/?$/, '/v1/');
const KEY = `p8-key ${BASE}`;

export interface Sending {
  /** Makes it a POST. */
  body?: unknown;
  signal?: AbortSignal;
  key?: string;
}

export function storedKey(): string | null {
  return sessionStorage.getItem(KEY);
}

/** Null signs out. */
export function storeKey(key: string | null): void {
  if (key) sessionStorage.setItem(KEY, key);
  else sessionStorage.removeItem(KEY);
  dispatchEvent(new Event('keychange'));
}

/** A tag that makes each value one segment. */
export function path(text: TemplateStringsArray, ...values: (string | number)[]): string {
  return String.raw(text, ...values.map(encodeURIComponent));
}

export function withQuery(base: string, query: Record<string, string | number | null | undefined>): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value || value === 0 ? [[name, `${value}`]] : []));
  return given.length > 0 ? `${base}${base.includes('?') ? '&' : '?'}${new URLSearchParams(given)}` : base;
}

async function send(route: string, { body, signal, key }: Sending): Promise<Response> {
  const response = await fetch(BASE + route, {
    signal,
    headers: { authorization: `Bearer ${key ?? storedKey()}`, 'content-type': 'application/json' },
    ...(body !== undefined && { method: 'POST', body: writeJson(body) }),
  });
  if (response.ok) return response;
  if (response.status === 401 && !key) storeKey(null);
  // A gateway's own errors are not problem documents.
  const isProblem = response.headers.get('content-type')?.includes('problem+json');
  throw new Error(
    isProblem ? (await read<{ detail: string }>(response)).detail : `the server replied ${response.status}`,
  );
}

async function read<Reply>(response: Response): Promise<Reply> {
  return parseJson(await response.text()) as Reply;
}

export async function call<Reply>(route: string, sending: Sending = {}): Promise<Reply> {
  return read(await send(route, sending));
}

export async function callForAll<Item>(route: string, sending: Sending): Promise<Item[]> {
  const items: Item[] = [];
  let after: string | null = null;
  do {
    const page: Page<Item> = await call(withQuery(route, { limit: 1000, after }), sending);
    items.push(...page.items);
    after = page.next;
  } while (after);
  return items;
}

export async function stream(route: string, sending: Sending, onEvent: (event: AgUiEvent) => void): Promise<void> {
  const parser = createParser({ onEvent: ({ data }) => onEvent(parseJson(data) as unknown as AgUiEvent) });
  const { body } = await send(route, sending);
  await body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: (text) => parser.feed(text) }));
}
