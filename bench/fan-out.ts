// How a fan-out's time grows with its width, for children that call out and children that write.
import { expectCount, median, milliseconds } from './support/measure.ts';
import { startBenchServer } from './support/server.ts';
import { startCountingService } from './support/service.ts';

const WIDTHS = (process.env.WIDTHS ?? '1000,10000,100000').split(',').map(Number);
const ROUNDS = Number(process.env.ROUNDS ?? 5);

const [server, service] = await Promise.all([startBenchServer(), startCountingService()]);
const templates = {
  rest: { rest: `${service.url}/{{item.n}}` },
  sql: { sql: { write: true, statement: 'insert into entities.effect (n) values ({{item.n}})' } },
};

async function fanOut(name: string, width: number): Promise<number> {
  const time = await milliseconds(async () => {
    const { id } = await server.engine.start(server.userId, { kind: 'workflow', name, input: { width } });
    const { output } = await server.engine.wait(server.userId, id, 240);
    expectCount('results', Number(output), width);
  });
  const [written] = await server.admin(
    'with gone as (delete from entities.effect returning 1) select count(*) from gone',
  );
  expectCount('effects', (await service.takeCounts()).calls + Number(written?.count), width);
  return time;
}

try {
  await server.apply({ kind: 'agent', name: 'Effect', description: 'A row.', properties: { n: { type: 'integer' } } });
  for (const [name, template] of Object.entries(templates)) {
    const join = `select count(*) from p8.matrix_results({{run.$id}}, 'each') where status = 'succeeded'`;
    const steps = [
      { id: 'each', matrix: { rows: 'select generate_series(1, {{run.width}}) as n', template } },
      { id: 'join', needs: ['each'], sql: join },
    ];
    await server.apply({ kind: 'workflow', name, steps, output: '{{steps.join.result.0.count}}' });
    await fanOut(name, Math.min(5000, Math.max(...WIDTHS)));

    const times = WIDTHS.map((): number[] => []);
    for (let round = 0; round < ROUNDS; round++) {
      // The widest takes long enough to need no repeating.
      for (const [index, width] of WIDTHS.entries())
        if (round === 0 || width < 100_000) times[index]?.push(await fanOut(name, width));
    }
    const medians = times.map(median);
    for (const [index, time] of medians.entries()) {
      const growth = index > 0 ? `, ${(time / (medians[index - 1] ?? 0)).toFixed(1)} times the one before` : '';
      console.log(`${name} fan-out of ${WIDTHS[index]}: ${Math.round(time)} ms${growth}`);
    }
  }
} finally {
  await service.close();
  await server.close();
}
