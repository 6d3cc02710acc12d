// The jobs, as this product's definitions.
import type { LocalDatabase } from '../../packages/database/open.ts';
import { EFFECTS_TABLE, FAN_OUT, HTTP_STEPS, PROMPT, range, SQL_STEPS, TOOL, WINDOW_MESSAGES } from './jobs.ts';

export function chain(name: string, length: number, action: (n: number) => object): object {
  const steps = range(length).map((n) => ({ id: `s${n}`, needs: n > 0 ? [`s${n - 1}`] : [], ...action(n) }));
  return { kind: 'workflow', name, steps };
}

export async function shareEffectsTable({ admin }: Pick<LocalDatabase, 'admin'>): Promise<void> {
  await admin(`do $$ begin ${EFFECTS_TABLE}; perform p8.share_table('bench.effects'); end $$`);
}

export function definitions(serviceUrl: string): object[] {
  const post = (n: number | string): object => ({ rest: { url: `${serviceUrl}/effect`, method: 'POST', body: { n } } });
  const parameters = [{ name: 'n', in: 'query', required: true, schema: { type: 'integer' } }];
  const paths = { '/lookup': { get: { operationId: 'lookup', summary: TOOL.description, parameters, responses: {} } } };
  const openapi = { openapi: '3.0.3', info: { title: 'Shop', version: '1' }, paths };
  const join = `select count(*) from p8.matrix_results({{run.$id}}, 'each') where status = 'succeeded'`;
  return [
    chain('sql-chain', SQL_STEPS, () => ({
      sql: { write: true, statement: 'insert into bench.effects (step) values ({{run.n}})' },
    })),
    chain('http-chain', HTTP_STEPS, post),
    {
      kind: 'workflow',
      name: 'http-fan-out',
      steps: [
        { id: 'each', matrix: { rows: `select generate_series(1, ${FAN_OUT}) as n`, template: post('{{item.n}}') } },
        { id: 'join', needs: ['each'], sql: join },
      ],
      output: '{{steps.join.result.0.count}}',
    },
    { kind: 'model', name: 'instant', api: 'openai-chat', model: 'instant', base_url: `${serviceUrl}/v1` },
    { kind: 'toolserver', name: 'shop', base_url: serviceUrl, openapi },
    {
      kind: 'agent',
      name: 'Clerk',
      description: PROMPT,
      model: 'instant',
      tools: [{ server: 'shop', tools: ['lookup'] }],
      discover: false,
      context: { window_messages: WINDOW_MESSAGES },
    },
  ];
}
