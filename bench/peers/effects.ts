// What the peers' steps and tools do.
import pg from 'pg';
import { CONNECTIONS, EFFECTS_TABLE } from '../contest/jobs.ts';

/** A prepared statement, for the table that this makes. */
export async function openEffects(databaseUrl: string): Promise<(step: number) => Promise<void>> {
  const pool = new pg.Pool({ connectionString: databaseUrl, max: CONNECTIONS });
  await pool.query(EFFECTS_TABLE);
  return async (step) => {
    await pool.query({ name: 'insert', text: 'insert into bench.effects (step) values ($1)', values: [step] });
  };
}

export async function post(serviceUrl: string, n: number): Promise<unknown> {
  const headers = { 'content-type': 'application/json' };
  return (await fetch(`${serviceUrl}/effect`, { method: 'POST', headers, body: JSON.stringify({ n }) })).json();
}

export async function lookup(serviceUrl: string, n: number): Promise<unknown> {
  return (await fetch(`${serviceUrl}/lookup?n=${n}`)).json();
}

/** A turn's stored messages again, with tool call ids of their own. */
export function copyOf<Messages>(messages: Messages, copy: number): Messages {
  return JSON.parse(JSON.stringify(messages).replace(/"call_(?=\d)/g, `"call_${copy}_`));
}
