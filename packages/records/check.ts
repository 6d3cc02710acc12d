import type { Issue } from '../values/errors.ts';
import { type Json, type JsonObject, writeJson } from '../values/json.ts';
import { validatorFor } from '../values/json-schema.ts';
import { didYouMean } from '../values/nearest.ts';
import { type Column, type Entity, STAMPS } from './entity.ts';
import { quote } from './row.ts';

const BIGINT_LIMIT = 2n ** 63n;

/** What JSON Schema allows and Postgres does not. Found here, it is found before anything is saved. */
const FITS: Partial<Record<Column['type'], (value: Json) => boolean>> = {
  bigint(value) {
    if (Number.isSafeInteger(value)) return true;
    const digits = writeJson(value);
    return /^-?\d{1,19}$/.test(digits) && BigInt(digits) >= -BIGINT_LIMIT && BigInt(digits) < BIGINT_LIMIT;
  },
  date: (value) => !String(value).startsWith('0000'),
  timestamptz: (value) => !/^0000|:\d\d(\.\d+)?[-+](1[6-9]|2\d)/.test(String(value)),
  uuid: (value) => !/^urn:/i.test(String(value)),
};

/** Gives a function that takes out of a record what is not to be saved, and lists what is wrong with the rest. */
export async function recordChecker(entity: Entity, notes: Set<string>): Promise<(record: JsonObject) => Issue[]> {
  const validate = await validatorFor(entity.schema);
  const properties = entity.columns.map(({ name }) => name);
  // Null is how an empty cell and our own exports spell "absent". It stays only where the schema asks for it.
  const asked = entity.schema.required as string[];
  const nullIsAbsent = entity.columns.filter(({ name, required }) => required || !asked.includes(name));

  function explain({ field, message }: Issue, record: JsonObject): Issue {
    if (field === undefined || !Object.hasOwn(record, field)) return { field, message };
    if (STAMPS.includes(field)) return { field, message: 'is filled in by the server; remove or rename it' };
    if (!properties.includes(field)) return { field, message: message + didYouMean(field, properties) };
    const value = record[field];
    return { field, message: typeof value === 'string' ? `${message}, but is ${quote(value)}` : message };
  }

  return (record) => {
    if (STAMPS.every((stamp) => stamp in record)) {
      for (const stamp of STAMPS) delete record[stamp];
      notes.add(`Left out ${STAMPS.join(', ')}, which the server fills in.`);
    }
    for (const { name } of nullIsAbsent) if (record[name] === null) delete record[name];

    const issues = validate(record).map((issue) => explain(issue, record));
    if (issues.length > 0) return issues;
    return entity.columns
      .filter(
        ({ name, type }) =>
          Object.hasOwn(record, name) && record[name] !== null && FITS[type]?.(record[name] as Json) === false,
      )
      .map(({ name, type }) => ({ field: name, message: `does not fit its column, of type ${type}` }));
  };
}
