import { FORM_TYPE, JSON_TYPE } from '../../outbound/encoding.ts';
import type { JsonObject } from '../../values/json.ts';
import { type HttpBody, MULTIPART_TYPE } from './http-call.ts';
import { objectOf, resolve, stringOf } from './nodes.ts';
import { type Argument, described, styleOf } from './parameters.ts';

const ANY_TYPE = /^(?:\*|application)\/\*/;
const PREFERRED_TYPES = [/^application\/json\s*(?:;|$)/i, JSON_TYPE, ANY_TYPE, FORM_TYPE, MULTIPART_TYPE, /^[^*]+$/];

/** The argument `body`, in whichever of the operation's media types is closest to JSON. */
export function compileBody(document: JsonObject, source: JsonObject): (Argument & { body: HttpBody }) | undefined {
  const content = objectOf(source.content);
  const offered = Object.keys(content);
  const required = source.required === true;
  const chosen = PREFERRED_TYPES.map((pattern) => offered.find((type) => pattern.test(type))).find(Boolean);
  if (!chosen) {
    if (required && offered.length > 0) throw new Error(`its body (${offered.join(', ')}) has no definite media type`);
    return undefined;
  }

  const type = ANY_TYPE.test(chosen) ? 'application/json' : chosen;
  const media = objectOf(content[chosen]);
  // Shown in place, since a model reads that more easily than a reference.
  const schema = resolve(document, media.schema);
  const argument = { name: 'body', required, schema: described(schema, source) };
  if (JSON_TYPE.test(type)) return { ...argument, body: { type } };
  if (FORM_TYPE.test(type) || MULTIPART_TYPE.test(type)) {
    const fields = fieldsOf(document, objectOf(schema.properties), objectOf(media.encoding));
    return { ...argument, schema: { ...argument.schema, type: 'object' }, body: { type, fields } };
  }
  const description = [stringOf(source.description), `Sent as it is, as ${type}.`].filter(Boolean).join(' ');
  return { ...argument, schema: { type: 'string', description }, body: { type } };
}

function fieldsOf(document: JsonObject, properties: JsonObject, encodings: JsonObject): HttpBody['fields'] {
  return Object.fromEntries(
    Object.keys({ ...properties, ...encodings }).map((name) => {
      const encoding = objectOf(encodings[name]);
      const property = resolve(document, properties[name]);
      const { type, format, contentMediaType } = resolve(document, property.items ?? property);
      const declared = stringOf(encoding.contentType ?? contentMediaType)?.split(',')[0];
      const isFile = type === 'file' || format === 'binary' || contentMediaType !== undefined;
      const isJson = !isFile && !encoding.style && JSON_TYPE.test(declared ?? '');
      const style = isJson ? { style: 'json', explode: false } : styleOf(encoding, 'query');
      return [name, isFile ? { ...style, file: declared ?? 'application/octet-stream' } : style];
    }),
  );
}
