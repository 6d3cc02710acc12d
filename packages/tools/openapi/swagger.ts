// Swagger 2.0, restated as OpenAPI 3 where the two differ. Its schemas and `$ref`s are read as they are.
import type { Json, JsonObject } from '../../values/json.ts';
import { listOf, objectOf, stringOf } from './nodes.ts';

const DELIMITED: Record<string, string> = { ssv: 'spaceDelimited', tsv: 'tabDelimited', pipes: 'pipeDelimited' };

export function swaggerServers({ schemes, host, basePath }: JsonObject, address?: URL): Json[] {
  const path = `/${stringOf(basePath)?.replace(/^\//, '') ?? ''}`;
  if (!stringOf(host)) return [{ url: path }];
  const offered = listOf(schemes);
  const plain = offered.length > 0 ? !offered.includes('https') : address?.protocol === 'http:';
  return [{ url: `${plain ? 'http' : 'https'}://${host}${path}` }];
}

/** `operation.parameters` is already resolved, and includes those of the path. */
export function upgradeOperation(document: JsonObject, operation: JsonObject): JsonObject {
  const all = listOf(operation.parameters).map(objectOf);
  const consumes = listOf(operation.consumes ?? document.consumes).map(String);
  const body = all.find((parameter) => parameter.in === 'body');
  const fields = all.filter((parameter) => parameter.in === 'formData').map(upgradeParameter);

  const upgraded: JsonObject = {
    ...operation,
    parameters: all.filter((parameter) => parameter.in !== 'body' && parameter.in !== 'formData').map(upgradeParameter),
    responses: { default: { content: contentOf(listOf(operation.produces ?? document.produces).map(String), {}) } },
  };
  if (body) {
    const types = consumes.length > 0 ? consumes : ['application/json'];
    upgraded.requestBody = { ...body, content: contentOf(types, { schema: body.schema ?? {} }) };
  } else if (fields.length > 0) {
    upgraded.requestBody = formBody(fields, consumes);
  }
  return upgraded;
}

function upgradeParameter(parameter: JsonObject): JsonObject {
  const format = String(parameter.collectionFormat);
  const style = DELIMITED[format];
  return { ...parameter, schema: parameter, explode: format === 'multi', ...(style && { style }) };
}

function formBody(fields: JsonObject[], consumes: string[]): JsonObject {
  const multipart = consumes.includes('multipart/form-data') || fields.some(({ type }) => type === 'file');
  const byName = Object.fromEntries(fields.map((field) => [field.name, field]));
  const required = fields.filter((field) => field.required === true).map(({ name }) => String(name));
  return {
    required: required.length > 0,
    content: contentOf([multipart ? 'multipart/form-data' : 'application/x-www-form-urlencoded'], {
      schema: { type: 'object', properties: byName, required },
      encoding: byName,
    }),
  };
}

function contentOf(types: string[], media: JsonObject): JsonObject {
  return Object.fromEntries(types.map((type) => [type, media]));
}
