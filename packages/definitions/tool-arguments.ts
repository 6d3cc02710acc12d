// Where in a tool's schema its arguments are declared, for `bind`.
import { isJsonObject, type Json, type JsonObject } from '../values/json.ts';
import type { CompiledTool } from './compiled.ts';

/** Starts a `bind` key that names only a field of the body. */
export const IN_BODY = 'body.';

/** Every schema within `root` that describes the same value as `schema`, or each member of it. */
function partsOf(schema: Json | undefined, root: JsonObject): JsonObject[] {
  const parts = new Set([schema]);
  // The set grows as it is walked.
  for (const part of parts) {
    if (!isJsonObject(part)) continue;
    const referred = typeof part.$ref === 'string' ? part.$ref.split('/').slice(1).reduce(memberOf, root) : undefined;
    for (const next of [referred, part.items, part.allOf, part.anyOf, part.oneOf].flat()) parts.add(next);
  }
  return [...parts].filter(isJsonObject);
}

function memberOf(value: Json | undefined, key: string): Json | undefined {
  return isJsonObject(value) ? value[key] : undefined;
}

/** The schemas that declare a tool's own arguments, and those that declare the fields of its `body`. */
export function argumentSchemas(parameters: JsonObject): { own: JsonObject[]; body: JsonObject[] } {
  const own = partsOf(parameters, parameters);
  return { own, body: own.flatMap(({ properties }) => partsOf(memberOf(properties, 'body'), parameters)) };
}

export function namesIn(schemas: JsonObject[]): string[] {
  return [...new Set(schemas.flatMap(({ properties }) => (isJsonObject(properties) ? Object.keys(properties) : [])))];
}

/** What a server offers besides its tools' names: `TOOL/ARGUMENT` and `TOOL/body.FIELD`. */
export function argumentOffers({ name, parameters }: CompiledTool): string[] {
  const { own, body } = argumentSchemas(parameters);
  return [...namesIn(own), ...namesIn(body).map((field) => IN_BODY + field)].map((argument) => `${name}/${argument}`);
}

/** Undefined for any other offer. A tool's name holds no slash. */
export function readArgumentOffer(offer: string): { tool: string; argument: string } | undefined {
  const slash = offer.indexOf('/');
  return slash < 0 ? undefined : { tool: offer.slice(0, slash), argument: offer.slice(slash + 1) };
}
