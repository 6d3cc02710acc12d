import { z } from 'zod';
import { route } from '../route.ts';
import { Paging, pageOf } from '../schemas.ts';

/** Far more than the largest edge, and far less than a Lambda reply. */
const PAGE_BYTES = 1_000_000;

const Ends = z.strictObject({ from: z.string(), relation: z.string(), to: z.string() });
const Visibility = z.enum(['owner', 'tenant']);

export const edgeRoutes = [
  route({
    method: 'post',
    path: '/v1/edges',
    summary: 'Save edges between names. One whose name no record has yet links when the record comes',
    body: z.array(Ends.extend({ visibility: Visibility.optional() }), 'must be an array of {from, relation, to}'),
    reply: z.object({ saved: z.int() }),
    handle: async ({ body, database }) => ({ saved: await database.call<number>('save_edges', { edges: body }) }),
  }),
  route({
    method: 'get',
    path: '/v1/edges',
    summary: 'List the edges that were made by hand, by relation',
    query: Paging.extend({ name: z.string().optional().describe('Only edges with this name at either end.') }),
    reply: pageOf(Ends.extend({ visibility: Visibility, owner_id: z.guid() })),
    handle: ({ query, database }) => database.call('list_edges', { ...query, maxBytes: PAGE_BYTES }),
  }),
  route({
    method: 'delete',
    path: '/v1/edges',
    summary: 'Delete an edge that was made by hand',
    query: Ends,
    status: 204,
    handle: ({ query, database }) => database.call('delete_edge', { edge: query }),
  }),
];
