import type { CompiledTool } from '../../definitions/compiled.ts';
import { JSON_TYPE } from '../../outbound/encoding.ts';
import type { JsonObject } from '../../values/json.ts';
import type { HttpCall } from './http-call.ts';
import { listOf, objectOf, resolve, stringOf } from './nodes.ts';
import { compileParameters } from './parameters.ts';
import { compileBody } from './request-body.ts';
import type { Schemas } from './schemas.ts';
import { placementFor } from './security.ts';
import { ownBaseUrl, type Servers } from './servers.ts';
import { upgradeOperation } from './swagger.ts';

export interface Operation {
  /** Its `operationId`, or else its method and path. */
  name: string;
  method: string;
  path: string;
  pathItem: JsonObject;
  source: JsonObject;
}

/** What all the operations of a document share. */
export interface Api {
  document: JsonObject;
  schemas: Schemas;
  servers: Servers;
  hasCredential: boolean;
}

/** Throws, with the reason, when the operation cannot be a tool. */
export function compileOperation(
  { name, method, path, pathItem, source }: Operation,
  { document, schemas, servers, hasCredential }: Api,
): Omit<CompiledTool, 'server' | 'name'> {
  if (!path.startsWith('/')) throw new Error('its path does not start with /');
  const declared = [...listOf(pathItem.parameters), ...listOf(source.parameters)];
  const merged: JsonObject = { ...source, parameters: declared.map((parameter) => resolve(document, parameter)) };
  const operation = document.swagger ? upgradeOperation(document, merged) : merged;

  const placement = hasCredential ? placementFor(document, operation) : undefined;
  const parameters = compileParameters(path, listOf(operation.parameters).map(objectOf), placement);
  const body = compileBody(document, resolve(document, operation.requestBody));
  const args = body ? [...parameters, body] : parameters;
  const call: HttpCall = {
    method,
    path,
    base_url: ownBaseUrl(servers, listOf(operation.servers ?? pathItem.servers), placement !== undefined),
    parameters: parameters.map(({ parameter }) => parameter),
    body: body?.body,
    accept: jsonReplyType(operation),
    placement,
  };
  const texts = [operation.summary, operation.description].map((text) => stringOf(text)?.trim()).filter(Boolean);
  return {
    operation: name,
    description: [...new Set(texts)].join('\n\n') || `${method} ${path}`,
    parameters: schemas.bundle({
      type: 'object',
      properties: Object.fromEntries(args.map((argument) => [argument.name, argument.schema])),
      required: args.filter(({ required }) => required).map((argument) => argument.name),
      additionalProperties: false,
    }),
    writes: method !== 'GET' && method !== 'HEAD',
    call,
  };
}

/** A server that offers both XML and JSON has to be asked for JSON. */
function jsonReplyType({ responses }: JsonObject): string | undefined {
  return Object.entries(objectOf(responses))
    .filter(([status]) => status.startsWith('2') || status === 'default')
    .flatMap(([, response]) => Object.keys(objectOf(objectOf(response).content)))
    .find((type) => JSON_TYPE.test(type));
}
