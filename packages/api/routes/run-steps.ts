import { z } from 'zod';
import { Refusal } from '../../values/errors.ts';
import { type JsonObject, writeJson } from '../../values/json.ts';
import { validatorFor } from '../../values/json-schema.ts';
import { route } from '../route.ts';
import { ById, Paging, pageOf } from '../schemas.ts';

const StepOfRun = z.object({ run: z.guid(), workflow: z.string(), step: z.string(), index: z.int().nullable() });

export const runStepRoutes = [
  route({
    method: 'post',
    path: '/v1/runs/{id}/signals/{step}',
    summary: 'Send a signal step its value',
    params: ById,
    query: z.strictObject({
      index: z.coerce.number().int().min(0).optional().describe('The item, in a matrix of signals.'),
    }),
    body: z.unknown(),
    reply: z.object({ run: z.guid(), step: z.string() }),
    async handle({ params: { id: runId, step }, query, body, caller, database, engine }) {
      const schema = await database.call<JsonObject | null>('signal_schema', { runId, step });
      const issues = schema ? (await validatorFor(schema))(body) : [];
      if (issues.length > 0) throw Refusal.of(issues);
      await engine.change(caller.id, 'signal_run', { runId, step, value: writeJson(body), index: query.index });
      return { run: runId, step };
    },
  }),
  route({
    method: 'post',
    path: '/v1/runs/{id}/approvals/{call}',
    summary: 'Approve or deny a tool call',
    params: ById,
    body: z.strictObject({
      approved: z.boolean(),
      reason: z.string().optional().describe('Told to the model, if denied.'),
    }),
    reply: z.object({ run: z.guid(), call: z.string(), approved: z.boolean() }),
    reach: ({ params }) => ({ run: params.id }),
    quick: true,
    async handle({ params: { id: runId, call }, body, database, engine }) {
      await engine.change(database, 'answer_approval', { runId, call, ...body });
      return { run: runId, call, approved: body.approved };
    },
  }),
  route({
    method: 'get',
    path: '/v1/runs/{id}/graph',
    summary: "List what each of a run's steps needs",
    params: ById,
    reply: z.object({ steps: z.array(z.object({ id: z.string(), needs: z.array(z.string()), is_undo: z.boolean() })) }),
    handle: ({ params, database }) => database.call('get_run_graph', { runId: params.id }),
  }),
  route({
    method: 'get',
    path: '/v1/runs/{id}/steps/{step}',
    summary: "Read a step's input, and list its child runs",
    params: ById,
    query: z.strictObject({
      index: z.coerce.number().pipe(z.int32().min(0)).optional().describe('An item of a matrix.'),
    }),
    reply: z.object({
      input: z.unknown(),
      note: z.string().nullable().describe('Why no input is shown.'),
      children: z
        .array(z.object({ id: z.guid(), workflow: z.string(), status: z.string() }))
        .describe('The latest 100.'),
    }),
    handle: ({ params, query, database }) =>
      database.call('get_step', { runId: params.id, step: params.step, ...query }),
  }),
  route({
    method: 'get',
    path: '/v1/runs/{id}/steps/{step}/items',
    summary: "List a matrix's children, in order",
    params: ById,
    query: Paging,
    reply: pageOf(
      z.object({
        index: z.int(),
        item: z.unknown(),
        status: z.string(),
        result: z.unknown(),
        error: z.string().nullable(),
      }),
    ),
    handle: ({ params, query, database }) =>
      database.call('list_items', { runId: params.id, step: params.step, ...query }),
  }),
  route({
    method: 'get',
    path: '/v1/approvals',
    summary: 'List what waits for an answer from the caller',
    query: Paging,
    reply: pageOf(
      StepOfRun.extend({
        root: z.guid(),
        call: z.string().nullable().describe('Null for a signal step.'),
        tool: z.string().nullable(),
        arguments: z.unknown(),
        since: z.string(),
        expires_at: z.string().nullable(),
      }),
    ),
    reach: () => ({}),
    quick: true,
    handle: ({ query, caller, database }) => database.call('list_approvals', { ...query, agents: caller.agents }),
  }),
  route({
    method: 'get',
    path: '/v1/dead-letters',
    summary: 'List steps that failed because their runner or worker kept dying',
    query: Paging,
    reply: pageOf(
      StepOfRun.extend({
        root: z.guid().describe('The run to retry.'),
        retryable: z.boolean(),
        attempts: z.int(),
        error: z.string(),
        died_at: z.string(),
      }),
    ),
    handle: ({ query, database }) => database.call('list_dead_letters', query),
  }),
];
