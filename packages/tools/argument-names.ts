import type { JsonObject } from '../values/json.ts';
import { listOf, objectOf } from './openapi/nodes.ts';

/** Gemini's rule, the strictest. Anthropic also takes `.` and `-`, and refuses a whole request for one other name. */
const PLAIN = /^[A-Za-z_]\w{0,63}$/;
/** Leaves room for a number. */
const STEM_LENGTH = 58;

export interface PlainArguments {
  /** The schema to offer a model. */
  parameters: JsonObject;
  /** A model's arguments, under the names that the tool knows. */
  restore(args: JsonObject): JsonObject;
}

/** Spells a tool's arguments as every model API takes them: `page[size]` is `page_size`, and `$top` is `top`. */
export function plainArguments(parameters: JsonObject): PlainArguments {
  const properties = objectOf(parameters.properties);
  const names = Object.keys(properties);
  const taken = new Set(names);
  const plain = new Map<string, string>();
  for (const name of names.filter((one) => !PLAIN.test(one)).sort()) {
    const words = name.match(/\w+/g)?.join('_') ?? 'argument';
    const stem = words.replace(/^\d/, '_$&').slice(0, STEM_LENGTH);
    let spelling = stem;
    for (let number = 2; taken.has(spelling); number++) spelling = `${stem}_${number}`;
    taken.add(spelling);
    plain.set(name, spelling);
  }
  if (plain.size === 0) return { parameters, restore: (args) => args };

  const original = new Map([...plain].map(([name, spelling]) => [spelling, name]));
  const required = listOf(parameters.required).map((name) => plain.get(String(name)) ?? name);
  // Errors and the service's own prose use the real name.
  const titled = Object.fromEntries(
    [...plain.keys()].map((name) => [name, { ...objectOf(properties[name]), title: name }]),
  );
  return {
    parameters: { ...parameters, properties: renamed({ ...properties, ...titled }, plain), required },
    restore: (args) => renamed(args, original),
  };
}

function renamed(object: JsonObject, names: Map<string, string>): JsonObject {
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [names.get(name) ?? name, value]));
}
