// An agent's properties, as a record's schema and a table's columns.
import { messageOf } from '../values/errors.ts';
import type { JsonObject } from '../values/json.ts';
import { validatorFor } from '../values/json-schema.ts';
import { didYouMean } from '../values/nearest.ts';
import type { Links } from './catalogue.ts';
import { type ColumnType, checkKeywords, columnOf } from './column.ts';
import { type IndexSettings, indexSettings } from './index-settings.ts';
import type { AgentDocument } from './kinds/agent.ts';
import type { Report } from './shape.ts';

/** A row of `p8_core.entities`. */
export interface CompiledEntity extends IndexSettings {
  name: string;
  description: string;
  table_name: string;
  /** `required` columns take no null. */
  columns: { name: string; type: ColumnType; required: boolean }[];
  key: string[];
  shared: boolean;
  roles?: string[];
}

/** Postgres would cut a longer name short. */
const NAME_BYTES = 63;
/** A row has to fit in 8 KB, even once its long values are moved out. */
const MOST_PROPERTIES = 250;
const MOST_KEY_PARTS = 8;
const OUR_COLUMNS = ['id', 'tenant_id', 'owner_id', 'created_at', 'updated_at', 'record_key'];
const RESERVED = new Set([...OUR_COLUMNS, 'tableoid', 'xmin', 'cmin', 'xmax', 'cmax', 'ctid', '__proto__']);

/** SupportTicket, HTTPCheck and order-line become support_ticket, http_check and order_line. */
export function tableName(agentName: string): string {
  return agentName.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[.-]/g, '_').toLowerCase();
}

export async function compileEntity(
  document: AgentDocument,
  keywords: JsonObject,
  links: Links,
): Promise<{ schema: JsonObject; entity: CompiledEntity }> {
  const { report } = links;
  const { name, description = '', properties = {}, visibility, roles } = document;
  const key = [...new Set(document.key ?? (Object.hasOwn(properties, 'name') ? ['name'] : []))];
  const required = new Set([...(document.required ?? []), ...key]);
  const schema = { ...keywords, type: 'object', properties, required: [...required], additionalProperties: false };

  let faulty = false;
  const note: Report = (path, message) => {
    faulty = true;
    report(path, message);
  };
  checkNames(document, note);
  checkKeywords({ ...keywords, properties }, [], note);
  if (!faulty) {
    await validatorFor(schema).catch((error) =>
      report(['properties'], `is not valid JSON Schema: ${messageOf(error)}`),
    );
  }

  const columns = Object.entries(properties).map(([name, property]) => {
    const { type, nullable } = columnOf(property, schema);
    if (key.includes(name) && type === 'jsonb' && !faulty) {
      report(['properties', name], 'is part of the key, so its type must be string, integer, number or boolean');
    }
    return { name, type, required: key.includes(name) || (required.has(name) && !nullable) };
  });
  const table = { table_name: tableName(name), columns, key, shared: visibility === 'tenant', roles };
  return { schema, entity: { name, description, ...table, ...indexSettings(document, schema, links) } };
}

function checkNames({ name: agent, properties = {}, required = [], key = [] }: AgentDocument, report: Report): void {
  const table = tableName(agent);
  if (table.length > NAME_BYTES) report(['name'], `its table's name, ${table}, is longer than ${NAME_BYTES} bytes`);

  const names = Object.keys(properties);
  if (names.length > MOST_PROPERTIES) report(['properties'], `holds more than the limit of ${MOST_PROPERTIES}`);
  if (key.length > MOST_KEY_PARTS) report(['key'], `has more than the limit of ${MOST_KEY_PARTS} properties`);
  for (const name of names) {
    if (RESERVED.has(name)) report(['properties', name], `is reserved; try "${table}_${name}"`);
    else if (name === '' || Buffer.byteLength(name) > NAME_BYTES) {
      report(['properties', name], `a column's name takes 1 to ${NAME_BYTES} bytes`);
    }
  }
  for (const [field, listed] of Object.entries({ required, key })) {
    for (const [index, name] of listed.entries()) {
      if (Object.hasOwn(properties, name)) continue;
      report([field, index], `there is no property "${name}"${didYouMean(name, names)}`);
    }
  }
}
