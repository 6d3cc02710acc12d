// What an agent's document says about how its records are found: `x-edge`, `x-embed` and `functions`.
import { isJsonObject, type JsonObject } from '../values/json.ts';
import type { Links } from './catalogue.ts';
import { columnOf, holdsStrings } from './column.ts';
import type { AgentDocument } from './kinds/agent.ts';

export interface IndexSettings {
  edges: { column: string; relation: string }[];
  /** The columns whose text is embedded. */
  embeds: string[];
  /** `name` is the tool's full name. */
  functions: { name: string; server: string; description: string }[];
}

const RELATION = /^[A-Za-z_][\w-]{0,62}$/;

export function indexSettings(document: AgentDocument, schema: JsonObject, links: Links): IndexSettings {
  const settings: IndexSettings = { edges: [], embeds: [], functions: linkFunctions(document, links) };
  // In a fixed order, so that moving a property indexes nothing again.
  for (const column of Object.keys(document.properties ?? {}).sort()) {
    const property = document.properties?.[column];
    if (!isJsonObject(property)) continue;
    const report = (keyword: string, message: string): void => links.report(['properties', column, keyword], message);
    const { 'x-edge': relation, 'x-embed': embed = false } = property;

    if (typeof relation === 'string' && RELATION.test(relation)) {
      if (holdsStrings(property, schema)) settings.edges.push({ column, relation });
      else report('x-edge', 'needs a string or an array of strings, which name the records that it links to');
    } else if (relation !== undefined) {
      report('x-edge', 'must name the relation, such as part_of, in at most 63 letters, digits, _ and -');
    }

    if (typeof embed !== 'boolean') report('x-embed', 'must be true or false');
    else if (embed && columnOf(property, schema).type !== 'text') report('x-embed', 'needs a string that holds text');
    else if (embed) settings.embeds.push(column);
  }
  return settings;
}

function linkFunctions({ functions = {} }: AgentDocument, links: Links): IndexSettings['functions'] {
  return Object.entries(functions).flatMap(([spelling, description]) => {
    const tool = links.tool(spelling, ['functions', spelling]);
    return tool ? [{ name: tool.name, server: tool.server, description }] : [];
  });
}
