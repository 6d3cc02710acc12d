import { z } from 'zod';
import { json } from '../replies.ts';
import { type Route, route } from '../route.ts';
import { AnyObject, ById, idempotencyKeyOf, Paging, pageOf, StartHeaders, Wait } from '../schemas.ts';

const RunStatus = z.enum(['running', 'waiting', 'succeeded', 'failed', 'cancelled']);

const RunSummary = z.looseObject({
  id: z.guid(),
  workflow: z.string(),
  version: z.int(),
  status: RunStatus,
  created_at: z.string(),
});

const Step = z.looseObject({
  id: z.string(),
  status: z.enum([...RunStatus.options, 'pending', 'skipped']),
  attempts: z.int(),
  result: z.unknown(),
  error: z.string().nullable(),
  started_at: z.string().nullable(),
  finished_at: z.string().nullable(),
});

const Run = RunSummary.extend({
  output: z.unknown(),
  error: z.string().nullable(),
  compensation: z.enum(['none', 'running', 'done', 'failed']),
  steps: z.array(Step),
}).meta({ id: 'Run' });

export type Run = z.infer<typeof Run>;
export type RunSummary = z.infer<typeof RunSummary>;

/** A route that moves a run and replies with it. */
function changeRoute(action: string, summary: string, openToTokens = false): Route {
  return route({
    method: 'post',
    path: `/v1/runs/{id}/${action}`,
    summary,
    params: ById,
    query: Wait,
    reply: Run,
    reach: openToTokens ? ({ params }) => ({ run: (params as z.infer<typeof ById>).id }) : undefined,
    async handle({ params, query, database, engine }) {
      const runId = (params as z.infer<typeof ById>).id;
      await engine.change(database, `${action}_run`, { runId });
      return engine.wait(database, runId, query.wait, query);
    },
  });
}

export const runRoutes = [
  route({
    method: 'post',
    path: '/v1/workflows/{name}/runs',
    summary: 'Start a run',
    query: Wait,
    headers: StartHeaders,
    body: z.strictObject({ input: AnyObject.optional() }),
    reply: Run,
    status: 201,
    quick: true,
    async handle({ params: { name }, query, body: { input = {} }, database, engine, request }) {
      const idempotencyKey = idempotencyKeyOf(request);
      const start = { kind: 'workflow', name, input, idempotencyKey } as const;
      const { run, created } = await engine.run(database, start, query.wait, query);
      return json(run, created ? 201 : 200);
    },
  }),
  route({
    method: 'get',
    path: '/v1/runs',
    summary: 'List runs, newest first',
    query: Paging.extend({
      after: z.guid().optional(),
      parent: z.guid().optional().describe('Lists the children of this run, which are otherwise left out.'),
      kind: z.enum(['workflow', 'agent', 'builtin']).optional().describe('Built-in runs are otherwise left out.'),
      workflow: z.string().optional(),
      status: RunStatus.optional(),
    }),
    reply: pageOf(RunSummary),
    reach: () => ({}),
    quick: true,
    handle: ({ query, caller, database }) => database.call('list_runs', { ...query, agents: caller.agents }),
  }),
  route({
    method: 'get',
    path: '/v1/runs/{id}',
    summary: 'Read a run and its steps',
    params: ById,
    query: Wait,
    reply: Run,
    reach: ({ params }) => ({ run: params.id }),
    quick: true,
    handle: ({ params, query, database, engine }) => engine.wait(database, params.id, query.wait, query),
  }),
  changeRoute('cancel', 'Cancel a run', true),
  changeRoute('retry', 'Go on from the step that failed'),
];
