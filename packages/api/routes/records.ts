import { z } from 'zod';
import { Conventions } from '../../records/conventions.ts';
import type { Entity } from '../../records/entity.ts';
import { LIMITS } from '../../values/limits.ts';
import { readBytes } from '../input.ts';
import { recordsIn } from '../records-body.ts';
import { route } from '../route.ts';
import { ById, Paging, pageOf } from '../schemas.ts';

/** Lambda escapes a reply once more, and takes 6 MB. */
const PAGE_BYTES = LIMITS.requestBytes / 2;

const SavedRecord = z.looseObject({
  id: z.guid(),
  tenant_id: z.guid(),
  owner_id: z.guid(),
  created_at: z.string(),
  updated_at: z.string(),
});

const Saved = z.object({
  saved: z.int(),
  duplicates: z.int().optional().describe('Records that gave way to a later one with the same key.'),
  notes: z.array(z.string()).optional().describe('What else in the body was left out.'),
});

export const recordRoutes = [
  route({
    method: 'get',
    path: '/v1/entities/{name}',
    summary: 'Describe the records that an entity takes',
    reply: z.object({
      name: z.string(),
      schema: z.looseObject({}),
      columns: z.array(z.object({ name: z.string(), type: z.string(), required: z.boolean() })),
      key: z.array(z.string()),
    }),
    handle: ({ params, database }) => database.call('describe_entity', { entity: params.name }),
  }),
  route({
    method: 'post',
    path: '/v1/entities/{name}/records',
    summary: 'Save records by key, all or nothing',
    accepts: ['application/json', 'application/jsonl', 'text/csv', 'text/tab-separated-values'],
    query: Conventions,
    reply: Saved,
    async handle({ params, query, database, request }): Promise<z.infer<typeof Saved>> {
      const body = await readBytes(request);
      const entity = await database.call<Entity>('describe_entity', { entity: params.name });
      const { records, notes } = await recordsIn(body, request.headers.get('content-type') ?? '', entity, query);
      const saved = await database.call<number>('save_records', { entity: entity.name, records });
      return { saved, duplicates: records.length - saved || undefined, notes: notes.length > 0 ? notes : undefined };
    },
  }),
  route({
    method: 'get',
    path: '/v1/entities/{name}/records',
    summary: 'List records, oldest first',
    query: Paging.extend({ after: z.guid().optional().describe('The `next` of the page before.') }),
    reply: pageOf(SavedRecord),
    handle: ({ params, query, database }) =>
      database.call('list_records', { ...query, entity: params.name, maxBytes: PAGE_BYTES }),
  }),
  route({
    method: 'delete',
    path: '/v1/entities/{name}/records/{id}',
    summary: 'Delete a record',
    params: ById,
    status: 204,
    handle: ({ params, database }) => database.call('delete_record', { entity: params.name, id: params.id }),
  }),
];
