// Reading a document that somebody else wrote, in which any part may have any shape.
import { unescape as percentDecode } from 'node:querystring';
import { isJsonObject, type Json, type JsonObject } from '../../values/json.ts';

export function objectOf(node: Json | undefined): JsonObject {
  return isJsonObject(node) ? node : {};
}

export function listOf(node: Json | undefined): Json[] {
  return Array.isArray(node) ? node : [];
}

export function stringOf(node: Json | undefined): string | undefined {
  return typeof node === 'string' && node !== '' ? node : undefined;
}

/** What a `$ref` points to. Nothing outside the document is ever read. */
export function pointTo(document: JsonObject, ref: string): Json {
  if (!/^#(?:\/|$)/.test(ref)) throw new Error(`$ref ${ref} is outside the document; bundle it into one file`);
  let node: Json = document;
  for (const token of percentDecode(ref).split('/').slice(1)) {
    const key = token.replaceAll('~1', '/').replaceAll('~0', '~');
    if (typeof node !== 'object' || node === null || !Object.hasOwn(node, key)) {
      throw new Error(`$ref ${ref} points to nothing`);
    }
    node = (node as JsonObject)[key] as Json;
  }
  return node;
}

/** The object at the end of a chain of `$ref`s, with the keys that stand beside them. */
export function resolve(document: JsonObject, node: Json | undefined): JsonObject {
  const followed = new Set<string>();
  let found = objectOf(node);
  while (typeof found.$ref === 'string') {
    const { $ref: ref, ...beside } = found;
    if (followed.has(ref)) throw new Error(`$ref ${ref} points to itself`);
    followed.add(ref);
    found = { ...objectOf(pointTo(document, ref)), ...beside };
  }
  return found;
}
