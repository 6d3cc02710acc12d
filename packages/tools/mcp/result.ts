import { Failure } from '../../values/errors.ts';
import { type Json, type JsonObject, readJson, writeJson } from '../../values/json.ts';
import { listOf, objectOf, stringOf } from '../openapi/nodes.ts';

/** What a `tools/call` result comes to: its structured content, or else its text, parsed when it is JSON. */
export function valueOfResult({ content, structuredContent = null, isError }: JsonObject): Json {
  const text = listOf(content).map(objectOf).map(textOfPart).join('\n');
  if (isError === true) {
    throw new Failure(
      text || (structuredContent ? writeJson(structuredContent) : 'the tool failed, and gave no reason'),
    );
  }
  if (structuredContent !== null) return structuredContent;
  return text === '' ? null : parsedIfJson(text);
}

function textOfPart(part: JsonObject): string {
  const { text, uri, mimeType, data, blob } = part.type === 'resource' ? objectOf(part.resource) : part;
  if (typeof text === 'string') return text;
  const base64 = stringOf(data ?? blob);
  const size = base64 && `${Buffer.byteLength(base64, 'base64')} bytes left out`;
  return `[${[part.type, uri, mimeType, size].filter(stringOf).join(', ')}]`;
}

/** Only an object or an array: the text 1.10 may be a version. */
function parsedIfJson(text: string): Json {
  try {
    return /^\s*[[{]/.test(text) ? readJson(text, 'the result') : text;
  } catch {
    return text;
  }
}
