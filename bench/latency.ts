// One run with nothing else going on, and the wait for a turn's first token.
import { Client } from 'undici';
import { MODES, withArena } from './contest/arena.ts';
import { ANSWER, GREETING, range } from './contest/jobs.ts';
import { expectCount, median, percentile } from './support/measure.ts';
import { options } from './support/options.ts';
import { printTable, type Row } from './support/report.ts';

const RUNS = options.quick ? 5 : 1000;

const spread = (times: number[]): Row => ({ 'p50, ms': median(times), 'p99, ms': percentile(times, 0.99) });

async function firstToken(client: Client, key: string): Promise<number> {
  const start = performance.now();
  const { body } = await client.request({
    method: 'POST',
    path: '/v1/chat/completions',
    headers: { authorization: `Bearer ${key}`, 'content-type': 'application/json' },
    body: JSON.stringify({ model: 'Clerk', stream: true, tools: [], messages: [{ role: 'user', content: GREETING }] }),
  });
  let heard = '';
  let time: number | undefined;
  for await (const chunk of body) {
    heard += chunk;
    if (heard.includes(ANSWER)) time ??= performance.now() - start;
  }
  if (time === undefined) throw new Error(`no token came: ${heard}`);
  return time;
}

export function latency(): Promise<void> {
  return withArena(async ({ enter, service }) => {
    const percolate = await enter('Percolate');
    const rows: Row[] = [];
    for (const job of ['sql-chain', 'http-chain', 'turn'] as const) {
      for (const Mode of MODES) {
        await percolate.sample({ job, width: 1, seconds: 60, most: RUNS / 4 }, Mode);
        const { latencies } = await percolate.sample({ job, width: 1, seconds: 60, most: RUNS }, Mode);
        rows.push({ What: job, Mode, ...spread(latencies) });
      }
    }

    const [ours, model] = [new Client(percolate.address.url), new Client(service.url)];
    const added: number[] = [];
    try {
      for (const _ of range(2 * RUNS)) {
        added.push((await firstToken(ours, percolate.address.key)) - (await firstToken(model, 'none')));
      }
    } finally {
      await Promise.all([ours.destroy(), model.destroy()]);
    }
    expectCount('model calls', (await service.takeCounts()).modelCalls, 4 * RUNS);
    // The first half was the warm-up.
    rows.push({ What: 'added before the first token', Mode: 'over HTTP', ...spread(added.slice(RUNS)) });
    printTable(rows);
  });
}
