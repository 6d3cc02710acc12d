import { z } from 'zod';
import type { Json } from '../../values/json.ts';
import { type Route, route } from '../route.ts';
import { AnyObject, MAX_WAIT_SECONDS } from '../schemas.ts';
import { SessionName, Usage } from './sessions.ts';

const TurnBody = z.strictObject({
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
  })
  .meta({ id: 'Turn' });

export type Turn = z.infer<typeof Turn>;

export const turnRoutes: Route[] = [
  route({
    method: 'post',
    path: '/v1/agents/{name}/turns',
    summary: 'Ask an agent, and wait for its answer',
    body: TurnBody,
    reply: Turn,
    async handle({ params: { name }, body, caller, database, engine }): Promise<Turn> {
      // A mistyped model is the caller's to fix, so it is refused before there is a run.
      if (body.model) await database.call('find_model', { name: body.model });
      const { id } = await engine.start(caller.id, { kind: 'agent', name, input: body });
      const { status, output, error } = await engine.wait(caller.id, id, MAX_WAIT_SECONDS);
      const { session, usage } = await database.call<Pick<Turn, 'session' | 'usage'>>('turn_summary', { runId: id });
      return { run: id, session, status, output, error, usage };
    },
  }),
];
