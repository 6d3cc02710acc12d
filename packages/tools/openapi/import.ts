import type { CompiledTool } from '../../definitions/compiled.ts';
import type { Outbound } from '../../outbound/outbound.ts';
import { messageOf } from '../../values/errors.ts';
import type { Json, JsonObject } from '../../values/json.ts';
import type { ImportedServer } from '../imported.ts';
import { toolNamer } from '../names.ts';
import { loadDocument } from './document.ts';
import { objectOf, resolve, stringOf } from './nodes.ts';
import { compileOperation, type Operation } from './operation.ts';
import { Schemas } from './schemas.ts';
import { serversOf } from './servers.ts';

const METHODS = new Set(['get', 'put', 'post', 'delete', 'options', 'head', 'patch', 'trace']);

export interface OpenApiDefinition {
  name: string;
  /** A URL, or the document itself. */
  openapi: Json;
  base_url?: string;
  credential_ref?: string;
}

/** A tool for each operation that can be one. A document that is of no use at all is a `Refusal` naming the field. */
export async function importOpenApi(definition: OpenApiDefinition, outbound: Outbound): Promise<ImportedServer> {
  const { document, address } = await loadDocument(definition.openapi, outbound);
  const servers = serversOf(document, address, definition);
  const api = { document, servers, schemas: new Schemas(document), hasCredential: Boolean(definition.credential_ref) };
  const tools: CompiledTool[] = [];
  const skipped = Object.keys(objectOf(document.webhooks)).map((operation) => ({
    operation,
    reason: 'it is a webhook, which the service sends rather than answers',
  }));

  function orSkip<Result>(operation: string, read: () => Result): Result | undefined {
    try {
      return read();
    } catch (error) {
      skipped.push({ operation, reason: messageOf(error) });
      return undefined;
    }
  }

  const operations = Object.entries(objectOf(document.paths))
    .filter(([path]) => !path.startsWith('x-'))
    .flatMap(([path, item]) => orSkip(path, () => operationsOf(path, resolve(document, item))) ?? []);
  const nameOf = toolNamer(
    definition.name,
    operations.map(({ name }) => name),
  );
  for (const operation of operations) {
    const name = nameOf(operation.name, `${operation.method} ${operation.path}`);
    const tool = orSkip(operation.name, () => compileOperation(operation, api));
    if (tool) tools.push({ server: definition.name, name, ...tool });
  }
  return { base_url: servers.baseUrl, tools, skipped };
}

function operationsOf(path: string, pathItem: JsonObject): Operation[] {
  return Object.keys(pathItem)
    .filter((method) => METHODS.has(method))
    .map((method) => {
      const source = objectOf(pathItem[method]);
      const name = stringOf(source.operationId) ?? [method, ...(path.match(/[\w-]+/g) ?? [])].join('_');
      return { name, method: method.toUpperCase(), path, pathItem, source };
    });
}
