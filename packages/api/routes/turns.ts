import { z } from 'zod';
import type { Json } from '../../values/json.ts';
import { type Route, route } from '../route.ts';
import { AnyObject, idempotencyKeyOf, StartHeaders } from '../schemas.ts';
import { takeTurn } from '../turns.ts';
import { SessionName, Usage } from './sessions.ts';

export const TurnBody = z.strictObject({
  input: z.union([z.string().regex(/\S/, 'must not be empty'), AnyObject, z.array(z.unknown() as z.ZodType<Json>)], {
    error: ({ input }) => (input === undefined ? undefined : 'must be text, an object or an array'),
  }),
  session: SessionName.optional().describe('The id or name of a session of yours. A new name starts one.'),
  model: z.string().min(1).optional().describe("In place of the agent's, for this turn."),
  limit: z.int().min(1).max(1000).optional().describe("Model calls, in place of the agent's limit."),
});

const Turn = z
  .object({
    run: z.guid(),
    session: z.guid().nullable(),
    status: z.string(),
    output: z.unknown(),
    error: z.string().nullable(),
    usage: Usage.extend({ model_calls: z.int() }),
    approvals: z.array(z.object({ run: z.guid(), call: z.string(), tool: z.string(), arguments: z.unknown() })),
  })
  .meta({ id: 'Turn' });

export type Turn = z.infer<typeof Turn>;

export const turnRoutes: Route[] = [
  route({
    method: 'post',
    path: '/v1/agents/{name}/turns',
    summary: 'Ask an agent, and wait until it answers or needs an approval',
    headers: StartHeaders,
    body: TurnBody,
    reply: Turn,
    reach: ({ params, body: { session, model, limit } }) => ({
      agent: params.name,
      session,
      overrides: { model, limit },
    }),
    quick: true,
    async handle(call): Promise<Turn> {
      const start = { agent: call.params.name, input: call.body, idempotencyKey: idempotencyKeyOf(call.request) };
      const { run, status, output, error, approvals, summary } = await takeTurn(call, start);
      return { run, session: summary.session, status, output, error, usage: summary.usage, approvals };
    },
  }),
];
