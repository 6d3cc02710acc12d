import { z } from 'zod';
import { type Route, route } from '../route.ts';
import { Paging, pageOf } from '../schemas.ts';

export const SessionName = z.string().min(1).max(200);

export const Usage = z.object({ input_tokens: z.int(), cached_input_tokens: z.int(), output_tokens: z.int() });

const Session = z.object({ id: z.guid(), name: z.string(), owner_id: z.guid(), created_at: z.string() });

const Summary = z.object({
  through: z.int().describe('The position of the last message that it stands for.'),
  text: z.string(),
  run_id: z.guid(),
  created_at: z.string(),
});

const ByIdOrName = z.object({ id: SessionName.describe('Its id, or the name of a session of yours.') });

const Branch = z.string().min(1).optional().describe("A delegate's branch, in place of `main`.");

const Message = z.looseObject({
  position: z.int(),
  run_id: z.guid(),
  agent: z.string(),
  role: z.enum(['user', 'assistant', 'tool']),
  text: z.string(),
  calls: z.array(z.object({ id: z.string(), name: z.string(), arguments: z.string() })).optional(),
  call_id: z.string().optional(),
  is_error: z.boolean().optional(),
  model: z.string().optional(),
  usage: Usage.optional(),
  created_at: z.string(),
});

export const sessionRoutes: Route[] = [
  route({
    method: 'get',
    path: '/v1/sessions',
    summary: 'List sessions, newest first',
    query: Paging.extend({ after: z.guid().optional() }),
    reply: pageOf(Session),
    reach: () => ({}),
    quick: true,
    handle: ({ query, caller, database }) => database.call('list_sessions', { ...query, agents: caller.agents }),
  }),
  route({
    method: 'get',
    path: '/v1/sessions/{id}',
    summary: 'Get a session, with its summary',
    params: ByIdOrName,
    query: z.strictObject({ branch: Branch }),
    reply: Session.extend({ summary: Summary.nullable() }),
    reach: ({ params }) => ({ session: params.id }),
    quick: true,
    handle: ({ params, query, database }) => database.call('get_session', { session: params.id, ...query }),
  }),
  route({
    method: 'delete',
    path: '/v1/sessions/{id}',
    summary: 'Delete a session, with its messages and summaries',
    params: ByIdOrName,
    status: 204,
    reach: ({ params }) => ({ session: params.id }),
    quick: true,
    handle: ({ params, database }) => database.call('delete_session', { session: params.id }),
  }),
  route({
    method: 'get',
    path: '/v1/sessions/{id}/messages',
    summary: "List a session's messages, oldest first",
    params: ByIdOrName,
    query: Paging.extend({ after: z.coerce.number().pipe(z.int32().min(0)).optional(), branch: Branch }),
    reply: pageOf(Message),
    reach: ({ params }) => ({ session: params.id }),
    quick: true,
    handle: ({ params, query, database }) => database.call('list_messages', { session: params.id, ...query }),
  }),
];
