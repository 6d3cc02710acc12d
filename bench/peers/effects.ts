// What the peers' steps and tools do.
import pg from 'pg';
import { Agent } from 'undici';
import { readWhole } from '../../packages/outbound/body.ts';
import { CONNECTIONS, EFFECTS_TABLE } from '../contest/jobs.ts';

/** A prepared statement, for the table that this makes. */
export async function openEffects(databaseUrl: string): Promise<(step: number) => Promise<void>> {
  const pool = new pg.Pool({ connectionString: databaseUrl, max: CONNECTIONS });
  await pool.query(EFFECTS_TABLE);
  return async (step) => {
    await pool.query({ name: 'insert', text: 'insert into bench.effects (step) values ($1)', values: [step] });
  };
}

const agent = new Agent();

/** By this product's own way to undici, without its guard. `fetch`, which most code would use, costs several times the CPU. */
async function call(
  url: string,
  options: { method: string; headers: Record<string, string>; body?: string } = { method: 'GET', headers: {} },
): Promise<unknown> {
  if (process.env.PEERS_FETCH) return (await fetch(url, options)).json();
  const { bytes } = await readWhole(agent, { url: new URL(url), ...options }, undefined, Infinity);
  return JSON.parse(bytes.toString());
}

export function post(serviceUrl: string, n: number): Promise<unknown> {
  const headers = { 'content-type': 'application/json' };
  return call(`${serviceUrl}/effect`, { method: 'POST', headers, body: JSON.stringify({ n }) });
}

export function lookup(serviceUrl: string, n: number): Promise<unknown> {
  return call(`${serviceUrl}/lookup?n=${n}`);
}

/** A turn's stored messages again, with tool call ids of their own. */
export function copyOf<Messages>(messages: Messages, copy: number): Messages {
  return JSON.parse(JSON.stringify(messages).replace(/"call_(?=\d)/g, `"call_${copy}_`));
}
