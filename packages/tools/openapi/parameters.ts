import { CONNECTION_HEADERS } from '../../outbound/message.ts';
import type { Placement } from '../../outbound/outbound.ts';
import type { JsonObject } from '../../values/json.ts';
import { type HttpParameter, type Location, PATH_PARAMETER, type Style } from './http-call.ts';
import { objectOf, stringOf } from './nodes.ts';
import { isFilledBy } from './security.ts';

const DEFAULT_STYLES: Record<Location, string> = { path: 'simple', header: 'simple', query: 'form', cookie: 'form' };
/** OpenAPI says to ignore the first three as parameters, and the engine sends the last. */
const OWN_HEADERS = /^(?:accept|content-type|authorization|idempotency-key)$/i;

/** One of a tool's arguments, with its schema as the document wrote it. */
export interface Argument {
  name: string;
  schema: JsonObject;
  required: boolean;
}

/** An argument has its parameter's name. Where that is `body` or shared, it is `query_NAME`, `header_NAME` and so on. */
export function compileParameters(
  path: string,
  declared: JsonObject[],
  placement: Placement | undefined,
): (Argument & { parameter: HttpParameter })[] {
  const inPath = [...path.matchAll(PATH_PARAMETER)].map(([, name = '']) => name);
  const implied: JsonObject[] = inPath.map((name) => ({ name, in: 'path', schema: { type: 'string' } }));
  // The operation's own come last, and replace those of its path.
  const distinct = new Map([...implied, ...declared].map((source) => [`${source.in} ${source.name}`, source]));

  const taken = new Set(['body']);
  return [...distinct.values()].flatMap((source) => {
    const name = stringOf(source.name);
    const location = source.in as Location;
    if (!name) throw new Error('one of its parameters has no name');
    if (!Object.hasOwn(DEFAULT_STYLES, location)) throw new Error(`parameter ${name} cannot be "in: ${location}"`);
    const isOurs = location === 'header' && (OWN_HEADERS.test(name) || CONNECTION_HEADERS.test(name));
    if (isOurs || isFilledBy(placement, location, name) || (location === 'path' && !inPath.includes(name))) return [];

    let argument = name;
    while (taken.has(argument)) argument = `${location}_${argument}`;
    taken.add(argument);
    const [media] = Object.values(objectOf(source.content));
    const style = media ? { style: 'json', explode: false } : styleOf(source, location);
    return {
      name: argument,
      schema: described(objectOf(objectOf(media ?? source).schema), source),
      required: location === 'path' || source.required === true,
      parameter: { name, in: location, argument, ...style },
    };
  });
}

export function styleOf(source: JsonObject, location: Location): Style {
  const style = stringOf(source.style) ?? DEFAULT_STYLES[location];
  return { style, explode: typeof source.explode === 'boolean' ? source.explode : style === 'form' };
}

export function described(schema: JsonObject, { description }: JsonObject): JsonObject {
  return description ? { ...schema, description } : schema;
}
