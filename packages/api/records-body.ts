import type { Conventions } from '../records/conventions.ts';
import type { Entity } from '../records/entity.ts';
import { readRecords } from '../records/read.ts';
import { Refusal } from '../values/errors.ts';
import { checkNesting, type JsonObject } from '../values/json.ts';
import { LIMITS, megabytes } from '../values/limits.ts';

/** CSV grows as JSON, since every record repeats the header. */
const MOST_JSON = 4 * LIMITS.requestBytes;

/** The records in a request's body, if they are few enough to save in one statement. */
export async function recordsIn(
  body: Uint8Array,
  type: string,
  entity: Entity,
  conventions: Conventions,
): Promise<{ records: JsonObject[]; notes: string[] }> {
  const records: JsonObject[] = [];
  const notes = new Set<string>();
  let rows = 0;
  let json = '';
  try {
    for await (const read of readRecords([body], { ...conventions, entity, type, notes })) {
      records.push(read.record);
      rows += read.rows;
      json += read.json;
      if (records.length > LIMITS.requestRecords) refuseAmount(`${LIMITS.requestRecords} records`);
      if (rows > LIMITS.requestRows) refuseAmount(`${LIMITS.requestRows} records and edges`);
      if (json.length > MOST_JSON) refuseAmount(`${megabytes(MOST_JSON)} of records, as JSON`);
    }
  } catch (error) {
    const flattened =
      type.includes('x-www-form-urlencoded') && !body.includes(0x0a) && /^\w/.test(String.fromCharCode(body[0] ?? 0));
    if (flattened && error instanceof Refusal) error.message += '\ncurl -d drops line breaks; use --data-binary';
    throw error;
  }
  // Numbers that are harmless in each record can swell too much together.
  checkNesting(json, 'the body');
  return { records, notes: [...notes] };
}

function refuseAmount(limit: string): never {
  throw new Refusal('too_large', `the body holds more than the limit of ${limit}; split it, or use "p8 load"`);
}
