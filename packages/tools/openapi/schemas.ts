import { isJsonObject, type Json, type JsonObject } from '../../values/json.ts';
import { isPattern, orNull, plainKeywords } from './keywords.ts';
import { listOf, objectOf, pointTo, resolve } from './nodes.ts';

/** In a large API nearly every schema reaches every other, and each tool would carry a copy of them all. */
const DEFINITIONS_PER_TOOL = 100;

interface Definition {
  schema: Json;
  /** The `$ref`s that it uses. */
  refs: Set<string>;
}

/** Turns a document's schemas into JSON Schema 2020-12. A `$ref` stays one, so nothing is ever expanded. */
export class Schemas {
  readonly #document: JsonObject;
  readonly #names = new Map<string, string>();
  readonly #takenNames = new Set<string>();
  readonly #definitions = new Map<string, Definition>();
  /** The `$ref`s being converted that all describe the same value. */
  readonly #open = new Set<string>();

  constructor(document: JsonObject) {
    this.#document = document;
  }

  /** A schema that stands alone, with what it refers to in `$defs`, nearest first. */
  bundle(source: JsonObject): JsonObject {
    const refs = new Set<string>();
    const schema = objectOf(this.#convert(source, refs, false));
    const definitions: [string, Json][] = [];
    // The set grows as it is walked.
    for (const ref of refs) {
      const definition = definitions.length < DEFINITIONS_PER_TOOL ? this.#define(ref) : { schema: {}, refs: [] };
      definitions.push([this.#nameOf(ref), definition.schema]);
      for (const next of definition.refs) refs.add(next);
    }
    return refs.size > 0 ? { ...schema, $defs: Object.fromEntries(definitions) } : schema;
  }

  #define(ref: string): Definition {
    const known = this.#definitions.get(ref);
    if (known) return known;
    this.#open.add(ref);
    try {
      const refs = new Set<string>();
      const definition = { schema: this.#convert(pointTo(this.#document, ref), refs, true), refs };
      this.#definitions.set(ref, definition);
      return definition;
    } finally {
      this.#open.delete(ref);
    }
  }

  #nameOf(ref: string): string {
    const known = this.#names.get(ref);
    if (known) return known;
    let name = ref.slice(ref.lastIndexOf('/') + 1).replace(/[^\w.-]/g, '_');
    while (this.#takenNames.has(name)) name += `_${this.#names.size}`;
    this.#names.set(ref, name);
    this.#takenNames.add(name);
    return name;
  }

  /** `inPlace` is true while `source` describes the same value as the definition that it is part of. */
  #convert(source: Json, refs: Set<string>, inPlace: boolean): Json {
    if (!isJsonObject(source)) return typeof source === 'boolean' ? source : {};
    const alongside = (member: Json): Json => this.#convert(member, refs, inPlace);
    const schema = { ...plainKeywords(source), ...this.#members(source, refs) };

    // Pet is one of Cat and Dog, and Cat is all of Pet and more: a validator would go round for ever.
    if (typeof source.$ref === 'string' && !(inPlace && this.#open.has(source.$ref))) {
      if (inPlace) this.#define(source.$ref);
      refs.add(source.$ref);
      schema.$ref = `#/$defs/${this.#nameOf(source.$ref)}`;
    }
    // The choices of a oneOf often overlap, and are told apart by a discriminator, which is no part of JSON Schema.
    const [anyOf, ...more] = [source.oneOf, source.anyOf].map(listOf).filter(({ length }) => length > 0);
    const allOf = [...listOf(source.allOf), ...more.map((choices) => ({ anyOf: choices }))];
    if (anyOf) schema.anyOf = anyOf.map(alongside);
    if (allOf.length > 0) schema.allOf = allOf.map(alongside);
    return source.nullable === true || source['x-nullable'] === true ? orNull(schema) : schema;
  }

  /** The keywords that describe an object's or an array's members. */
  #members(source: JsonObject, refs: Set<string>): JsonObject {
    const convert = (member: Json): Json => this.#convert(member, refs, false);
    const convertEach = (members: [string, Json][]): JsonObject =>
      Object.fromEntries(members.map(([name, member]) => [name, convert(member)]));
    const { properties, patternProperties, additionalProperties, items } = source;
    const tuple = listOf(source.prefixItems ?? items);
    const patterns = Object.entries(objectOf(patternProperties));
    // A read-only property is required in replies alone.
    const required = listOf(source.required).filter(
      (name) => typeof name === 'string' && !resolve(this.#document, objectOf(properties)[name]).readOnly,
    );

    const schema: JsonObject = {};
    if (properties) schema.properties = convertEach(Object.entries(objectOf(properties)));
    if (required.length > 0) schema.required = [...new Set(required)];
    if (patterns.every(([pattern]) => isPattern(pattern))) {
      if (patterns.length > 0) schema.patternProperties = convertEach(patterns);
      if (additionalProperties !== undefined) schema.additionalProperties = convert(additionalProperties);
    }
    if (tuple.length > 0) schema.prefixItems = tuple.map(convert);
    if (items !== undefined && !Array.isArray(items)) schema.items = convert(items);
    return schema;
  }
}
