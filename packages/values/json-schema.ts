import type { ErrorObject } from 'ajv/dist/2020.js';
import type { Issue } from './errors.ts';
import { approximate, isJsonObject, type JsonObject, writeJson } from './json.ts';

/** Lists what is wrong with a value, which is nothing when it fits. */
export type Validator = (value: unknown) => Issue[];

const CACHED_VALIDATORS = 500;
const REPORTED_ISSUES = 10;
const validators = new Map<string, Validator>();

/** Throws when the schema itself is not JSON Schema. Ajv is loaded on first use, which keeps cold starts short. */
export async function validatorFor(schema: JsonObject): Promise<Validator> {
  const key = writeJson(schema);
  const known = validators.get(key);
  if (known) return known;

  const [{ Ajv2020 }, formats] = await Promise.all([import('ajv/dist/2020.js'), import('ajv-formats')]);
  // An instance for each schema, so that one schema's $id is never seen by another.
  const ajv = new Ajv2020({ strict: false, allErrors: true, logger: false, validateSchema: false, meta: false });
  (formats.default as unknown as typeof formats.default.default)(ajv);
  // Ajv's own compares every pair of items.
  ajv.removeKeyword('uniqueItems').addKeyword({
    keyword: 'uniqueItems',
    type: 'array',
    error: { message: 'must not hold the same item twice' },
    errors: false,
    validate: (unique: boolean, items: unknown[]) => !unique || new Set(items.map(canonical)).size === items.length,
  });
  const validate = ajv.compile(approximate(schema) as JsonObject);
  if ('$async' in validate) throw new Error('$async is not part of JSON Schema');
  const validator: Validator = (value) =>
    validate(approximate(value)) ? [] : (validate.errors ?? []).slice(0, REPORTED_ISSUES).map(issueFrom);

  if (validators.size >= CACHED_VALIDATORS) validators.clear();
  validators.set(key, validator);
  return validator;
}

function canonical(value: unknown): string {
  return JSON.stringify(value, (_key, member) =>
    isJsonObject(member) ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1))) : member,
  );
}

function issueFrom({ instancePath, keyword, params, message = 'is not valid' }: ErrorObject): Issue {
  const path = instancePath.split('/').slice(1);
  const at = (...more: string[]): string | undefined => [...path, ...more].join('.') || undefined;
  if (keyword === 'required') return { field: at(params.missingProperty), message: 'is required' };
  if (keyword === 'additionalProperties') return { field: at(params.additionalProperty), message: 'is not allowed' };
  if (keyword === 'enum') return { field: at(), message: `must be one of ${writeJson(params.allowedValues)}` };
  return { field: at(), message };
}
