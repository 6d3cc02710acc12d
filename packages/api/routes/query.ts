import { z } from 'zod';
import { runQuery } from '../../engine/query.ts';
import { type Route, route } from '../route.ts';
import { AnyObject } from '../schemas.ts';

export const QueryBody = z.strictObject({
  query: z.string().describe('P8QL. The query SCHEMA shows what can be asked.'),
});

const QueryReply = z
  .object({
    mode: z.string(),
    rows: z.array(AnyObject),
    unresolved: z.array(z.string()).describe('The names that no record of yours has.'),
    truncated: z.boolean().describe('Whether rows were left out.'),
    notes: z.array(z.string()).optional().describe('What was cut or is pending, and what to write instead.'),
  })
  .meta({ id: 'QueryReply' });

export const queryRoutes: Route[] = [
  route({
    method: 'post',
    path: '/v1/query',
    summary: 'Run a P8QL query',
    body: QueryBody,
    reply: QueryReply,
    quick: true,
    handle: ({ body, caller, database, engine, request }) =>
      runQuery({ database, outbound: engine.network.forTenant(caller.tenant_id), signal: request.signal }, body.query),
  }),
];
