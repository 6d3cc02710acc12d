// The keywords of an OpenAPI schema that hold no other schema, as JSON Schema 2020-12 spells them.
import { ExactNumber, type Json, type JsonObject } from '../../values/json.ts';
import { listOf } from './nodes.ts';

const TYPES = new Set<Json | undefined>(['null', 'boolean', 'object', 'array', 'number', 'integer', 'string']);

const isAnything = (): boolean => true;
const isString = (value: Json): boolean => typeof value === 'string';
const isTrue = (value: Json): boolean => value === true;
const isNumber = (value: Json): boolean => typeof value === 'number' || value instanceof ExactNumber;

/** Patterns are often written for another language's engine. The server still checks those that we cannot. */
export function isPattern(value: Json): boolean {
  try {
    return typeof value === 'string' && Boolean(new RegExp(value, 'u'));
  } catch {
    return false;
  }
}

/** Any other keyword, or one of the wrong shape, is left out: it would cost tokens or break the validator. */
const KEPT = new Map(
  (
    [
      ['title description format', isString],
      ['default const', isAnything],
      ['deprecated readOnly uniqueItems', isTrue],
      ['minimum maximum exclusiveMinimum exclusiveMaximum', isNumber],
      ['minLength maxLength minItems maxItems minProperties maxProperties', isNumber],
      // In binary, 19.99 is no multiple of 0.01.
      ['multipleOf', Number.isInteger],
      ['pattern', isPattern],
      ['enum', (value: Json) => listOf(value).length > 0],
    ] as const
  ).flatMap(([names, fits]) => names.split(' ').map((name) => [name, fits] as const)),
);

export function plainKeywords(source: JsonObject): JsonObject {
  const schema: JsonObject = Object.fromEntries(
    Object.entries(source).filter(([keyword, value]) => KEPT.get(keyword)?.(value)),
  );
  const type = source.type === 'file' ? 'string' : source.type;
  if (type && [type].flat().every((name) => TYPES.has(name))) schema.type = type;

  // Before OpenAPI 3.1 these were flags on the bound.
  for (const [flag, bound] of [
    ['exclusiveMinimum', 'minimum'],
    ['exclusiveMaximum', 'maximum'],
  ] as const) {
    if (source[flag] !== true || schema[bound] === undefined) continue;
    schema[flag] = schema[bound];
    delete schema[bound];
  }
  return schema;
}

/** OpenAPI 3.0's `nullable`. */
export function orNull(schema: JsonObject): JsonObject {
  const { type, enum: values, $ref, allOf, anyOf } = schema;
  if (!type || $ref || allOf || anyOf) return { anyOf: [schema, { type: 'null' }] };
  return {
    ...schema,
    type: [...new Set([type, 'null'].flat())],
    ...(values && { enum: [...new Set([...listOf(values), null])] }),
  };
}
