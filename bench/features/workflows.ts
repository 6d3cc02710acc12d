// What the features of workflows share.
import { chain } from '../contest/definitions.ts';
import { newName, type Trial, type Way } from './feature.ts';
import type { World } from './world.ts';

interface Ended {
  status?: unknown;
  output?: unknown;
}

export const succeeded = (run?: Ended): number => Number(run?.status === 'succeeded');
export const trivial = (n: number): object => ({ sql: `select ${n} as n` });

export const matrixOf = (size: number, template: object): object => ({
  matrix: { rows: `select generate_series(1, ${size}) as n`, template, concurrency: size },
});

export async function workflow({ server }: World, length: number, action: (n: number) => object): Promise<string> {
  const name = newName();
  await server.apply(chain(name, length, action));
  return name;
}

/** Each way runs the workflow to its end. */
export function running(
  { http, client, cli, sql }: World,
  name: string,
  count: (run?: Ended) => number,
  input: object = {},
): Pick<Trial, Way> {
  return {
    http: async () => count(await http(`workflows/${name}/runs?wait=60`, { input })),
    client: async () => count(await client.workflow(name).run(input)),
    cli: async () => count(await cli('run', name, '--input', JSON.stringify(input))),
    async sql() {
      const [run] = await sql('select p8.start_workflow($1, $2) as id', name, input);
      return count((await sql('call p8.wait($1)', run?.id))[0]);
    },
  };
}
