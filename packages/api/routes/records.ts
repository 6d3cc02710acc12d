import { z } from 'zod';
import { type Issue, Refusal } from '../../values/errors.ts';
import { type Json, type JsonObject, readJson } from '../../values/json.ts';
import { validatorFor } from '../../values/json-schema.ts';
import { LIMITS } from '../../values/limits.ts';
import { didYouMean } from '../../values/nearest.ts';
import { readText } from '../input.ts';
import { route } from '../route.ts';
import { ById, Paging, pageOf } from '../schemas.ts';

const REPORTED_ISSUES = 20;
/** Lambda escapes a reply once more, and takes 6 MB. */
const PAGE_BYTES = LIMITS.requestBytes / 2;

const SavedRecord = z.looseObject({
  id: z.guid(),
  tenant_id: z.guid(),
  owner_id: z.guid(),
  created_at: z.string(),
  updated_at: z.string(),
});

async function checkRecords(records: Json[], schema: JsonObject): Promise<void> {
  const validate = await validatorFor(schema);
  const properties = Object.keys(schema.properties as JsonObject);
  const issues: Issue[] = [];
  for (const [index, record] of records.entries()) {
    for (const { field, message } of validate(record)) {
      const unknown = field !== undefined && !properties.includes(field) && Object.hasOwn(record as JsonObject, field);
      issues.push({
        field,
        message: `${message} (record ${index + 1})${unknown ? didYouMean(field, properties) : ''}`,
      });
    }
    if (issues.length >= REPORTED_ISSUES) break;
  }
  if (issues.length > 0) throw Refusal.of(issues);
}

export const recordRoutes = [
  route({
    method: 'post',
    path: '/v1/entities/{name}/records',
    summary: 'Save an array of records, or one, by key',
    accepts: ['application/json'],
    reply: z.object({ saved: z.int() }),
    async handle({ params: { name: entity }, database, request }) {
      const text = await readText(request);
      const schema = await database.call<JsonObject>('record_schema', { entity });
      const records = [readJson(text, 'the body')].flat();
      await checkRecords(records, schema);
      return { saved: await database.call<number>('save_records', { entity, records }) };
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
