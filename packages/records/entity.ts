import type { CompiledEntity } from '../definitions/entity.ts';
import { isJsonObject, type JsonObject } from '../values/json.ts';

/** The reply of `GET /v1/entities/{name}`. */
export interface Entity extends Pick<CompiledEntity, 'name' | 'columns' | 'key'> {
  schema: JsonObject;
}

export type Column = Entity['columns'][number];

/** The columns that we fill in. A record that has them all is one of our own exports. */
export const STAMPS = ['id', 'tenant_id', 'owner_id', 'created_at', 'updated_at'];

export function propertyOf({ schema }: Entity, name: string): JsonObject {
  const property = (schema.properties as JsonObject)[name];
  return isJsonObject(property) ? property : {};
}

/** Counts the rows that saving a record writes, itself and its edges, which is what the time to save it follows. */
export function rowCounter(entity: Entity): (record: JsonObject) => number {
  const links = entity.columns.filter(({ name }) => propertyOf(entity, name)['x-edge'] !== undefined);
  return (record) => links.reduce((rows, { name }) => rows + [record[name] ?? []].flat().length, 1);
}
