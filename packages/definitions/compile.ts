import type { Json } from '../values/json.ts';
import { didYouMean } from '../values/nearest.ts';
import { Catalogue, type Entry, Links, type StoredCatalogue, type Use } from './catalogue.ts';
import { checkCycles, checkDefaults, checkTables, checkUsers, displacedDefaults, type Linked } from './consistency.ts';
import type { Draft } from './documents.ts';
import { KINDS } from './kinds/index.ts';
import type { Compiled } from './kinds/kind.ts';
import { checkSchedules } from './scheduled-workflows.ts';

/** `p8_core.compiled_definition`. */
export interface CompiledDefinition extends Entry, Compiled {
  roles?: string[];
  document: Json;
}

/** Checks drafts against each other and what is stored. The result is fit to store only if no fault was reported. */
export async function compileDefinitions(given: Draft[], stored: StoredCatalogue): Promise<CompiledDefinition[]> {
  const drafts = [...given, ...displacedDefaults(given, stored)];
  const catalogue = catalogueWith(drafts, stored);
  const definitions: CompiledDefinition[] = [];
  const linked: Linked[] = [];
  for (const draft of drafts) {
    const { kind, name, document, written, imported } = draft;
    if (!document) continue;
    const links = new Links(catalogue, draft.report);
    const compiled = await KINDS[kind].compile(document, links, imported);
    const entry = Object.assign(catalogue.find(kind, name) as Entry, { uses: distinct(links.uses) });
    definitions.push({ ...entry, ...compiled, roles: document.roles, document: written });
    linked.push({ draft, links });
    for (const role of document.roles ?? []) {
      if (stored.roles.includes(role)) continue;
      draft.warn(['roles'], `there is no role "${role}" yet${didYouMean(role, stored.roles)}`);
    }
  }
  checkUsers(drafts, stored, catalogue);
  checkCycles(linked, catalogue);
  checkDefaults(drafts, catalogue);
  checkTables(drafts, catalogue);
  await checkSchedules(drafts, stored);
  return definitions;
}

function catalogueWith(drafts: Draft[], stored: StoredCatalogue): Catalogue {
  const entries = drafts.map(({ kind, name, document, imported }): Entry => {
    return { kind, name, offers: document && (KINDS[kind].offers?.(document, imported) ?? []), uses: [] };
  });
  const servers = new Set(drafts.filter(({ kind }) => kind === 'toolserver').map(({ name }) => name));
  const tools = [
    ...stored.tools.filter(({ server }) => !servers.has(server)),
    ...drafts.flatMap(({ imported }) => imported?.tools ?? []),
  ];
  return new Catalogue([...stored.entries, ...entries], tools, stored.tables);
}

function distinct(uses: Use[]): Use[] {
  return [...new Map(uses.map(({ kind, name, as }) => [[kind, name, as].join('/'), { kind, name, as }])).values()];
}
