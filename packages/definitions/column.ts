// What a property's JSON Schema says about its column.
import { ExactNumber, isJsonObject, type Json, type JsonObject } from '../values/json.ts';
import { oneOf, type Report, unknownKey } from './shape.ts';
import type { Path } from './yaml.ts';

export type ColumnType = 'text' | 'bigint' | 'numeric' | 'boolean' | 'timestamptz' | 'date' | 'uuid' | 'jsonb';

const TYPES = new Map<Json | undefined, ColumnType | 'null'>([
  ['string', 'text'],
  ['integer', 'bigint'],
  ['number', 'numeric'],
  ['boolean', 'boolean'],
  ['object', 'jsonb'],
  ['array', 'jsonb'],
  ['null', 'null'],
]);
const FORMATS = new Map<Json | undefined, ColumnType>([
  ['date-time', 'timestamptz'],
  ['date', 'date'],
  ['uuid', 'uuid'],
]);

/** A property that can be more than one type, besides null, is kept as JSON. */
export function columnOf(property: Json, root: JsonObject): { type: ColumnType; nullable: boolean } {
  const types = new Set(alternatives(property, root).flatMap(typesOf));
  const nullable = types.delete('null');
  if (types.has('numeric')) types.delete('bigint');
  return { type: types.size === 1 ? ([...types][0] as ColumnType) : 'jsonb', nullable };
}

/** Whether each value, null aside, is a string or an array of strings. */
export function holdsStrings(property: Json, root: JsonObject): boolean {
  const isString = (type: ColumnType | 'null'): boolean => ['text', 'uuid', 'date', 'null'].includes(type);
  return alternatives(property, root).every((choice) => {
    const isArray = isJsonObject(choice) && [choice.type].flat().includes('array');
    if (!isArray) return typesOf(choice).every(isString);
    const others = { ...choice, type: [choice.type ?? []].flat().filter((name) => name !== 'array') };
    return [others, ...alternatives(choice.items, root)].flatMap(typesOf).every(isString);
  });
}

/** The schemas that a value may match, with references followed. */
function alternatives(schema: Json | undefined, root: JsonObject, followed = new Set<string>()): Json[] {
  if (!isJsonObject(schema)) return [true];
  const { $ref, allOf } = schema;
  if (schema.type !== undefined || schema.const !== undefined || schema.enum !== undefined) return [schema];
  const choices = schema.anyOf ?? schema.oneOf ?? (Array.isArray(allOf) && allOf.length === 1 ? allOf : undefined);
  if (Array.isArray(choices)) return choices.flatMap((choice) => alternatives(choice, root, followed));
  if (typeof $ref !== 'string') return [true];
  if (followed.has($ref)) return [];
  const target = $ref
    .split('/')
    .slice(1)
    .reduce<Json | undefined>((parent, key) => (isJsonObject(parent) ? parent[key] : undefined), root);
  return alternatives(target, root, followed.add($ref));
}

function typesOf(schema: Json): (ColumnType | 'null')[] {
  if (!isJsonObject(schema)) return ['jsonb', 'null'];
  const { type, format } = schema;
  if (type !== undefined) {
    const types = [type, schema.nullable === true ? 'null' : []].flat().map((name) => TYPES.get(name) ?? 'jsonb');
    return types.map((found) => (found === 'text' ? (FORMATS.get(format) ?? found) : found));
  }
  const values = schema.const === undefined ? schema.enum : [schema.const];
  return Array.isArray(values) ? values.map(typeOfValue) : ['jsonb', 'null'];
}

function typeOfValue(value: Json): ColumnType | 'null' {
  if (value === null) return 'null';
  return value instanceof ExactNumber ? 'numeric' : (TYPES.get(typeof value) ?? 'jsonb');
}

const ONE_SCHEMA = `items contains additionalProperties propertyNames unevaluatedItems unevaluatedProperties not if then
  else contentSchema`.split(/\s+/);
const MANY_SCHEMAS =
  'properties patternProperties dependentSchemas $defs definitions allOf anyOf oneOf prefixItems'.split(' ');
const INDEX_KEYWORDS = ['x-edge', 'x-embed'];
const KEYWORDS = new Set([
  ...`type description title format enum const default examples example required nullable pattern minLength maxLength
  minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minItems maxItems uniqueItems minContains maxContains
  minProperties maxProperties dependentRequired deprecated readOnly writeOnly contentEncoding contentMediaType
  discriminator $ref $id $schema $anchor $dynamicRef $dynamicAnchor $comment`.split(/\s+/),
  ...ONE_SCHEMA,
  ...MANY_SCHEMAS,
]);

/** JSON Schema ignores what it does not know, so a misspelt keyword would silently check nothing. */
export function checkKeywords(schema: Json, path: Path, report: Report): void {
  if (!isJsonObject(schema)) {
    if (typeof schema !== 'boolean') report(path, 'must be a JSON Schema, such as {type: string}');
    return;
  }
  for (const [keyword, value] of Object.entries(schema)) {
    const at = [...path, keyword];
    if (keyword === 'type') checkType(value, at, report);
    else if (INDEX_KEYWORDS.includes(keyword) && !(path.length === 2 && path[0] === 'properties')) {
      report(at, 'has no effect here; write it directly on a property of the agent');
    } else if (ONE_SCHEMA.includes(keyword)) checkKeywords(value, at, report);
    else if (MANY_SCHEMAS.includes(keyword) && typeof value === 'object') {
      for (const [name, member] of Object.entries(value ?? {})) checkKeywords(member, [...at, name], report);
    } else if (/^x-e(dge|mbed)/i.test(keyword) && !INDEX_KEYWORDS.includes(keyword)) {
      report(at, unknownKey(keyword, INDEX_KEYWORDS));
    } else if (!KEYWORDS.has(keyword) && !keyword.startsWith('x-')) {
      // In {description: one, two} YAML reads "two" as a key.
      report(at, value === null ? 'is read as a key; put text with a comma in quotes' : unknownKey(keyword, KEYWORDS));
    }
  }
}

function checkType(type: Json, path: Path, report: Report): void {
  for (const name of [type].flat()) {
    if (name === null) report(path, 'write "null" in quotes');
    else if (!TYPES.has(name)) report(path, oneOf([...TYPES.keys()] as string[], name));
  }
}
