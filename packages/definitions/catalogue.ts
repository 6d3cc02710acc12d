// The definitions as they will stand after an apply, and the links between them.
import type { JsonObject } from '../values/json.ts';
import { didYouMean } from '../values/nearest.ts';
import type { CompiledTool } from './compiled.ts';
import type { Document } from './kinds/kind.ts';
import type { Report } from './shape.ts';
import { readArgumentOffer } from './tool-arguments.ts';
import type { Path } from './yaml.ts';

/** A link to a definition, or without a name to the default model. `as` is one of the things that it must offer. */
export interface Use {
  kind: string;
  name?: string;
  as?: string;
}

export interface Entry {
  kind: string;
  name: string;
  /** A model's `chat`, `embedding` and `default`; an agent's `records`; a server's tools and their arguments. Unknown for a faulty document. */
  offers?: string[];
  uses: Use[];
}

export type ToolName = Pick<CompiledTool, 'server' | 'name' | 'operation'>;

/** What `p8_core.read_catalogue` gives. */
export interface StoredCatalogue {
  revision: number;
  /** The caller may apply nothing else, and is shown only the workflows that they may start. */
  schedules_only: boolean;
  entries: Entry[];
  /** Those that were asked for by name. */
  workflows: { name: string; roles?: string[]; input?: JsonObject }[];
  default_models: Document[];
  tools: ToolName[];
  roles: string[];
  tables: string[];
}

const OFFERS: Record<string, string> = {
  chat: 'a chat model',
  embedding: 'an embedding model',
  records: 'an entity (an agent with properties)',
};

export function describeOffer(offer: string): string {
  const bound = readArgumentOffer(offer);
  if (bound) return `a source of the tool ${bound.tool} with the bound argument ${bound.argument}`;
  return OFFERS[offer] ?? `a source of the tool ${offer}`;
}

export class Catalogue {
  readonly tables: string[];
  readonly #entries = new Map<string, Map<string, Entry>>();
  readonly #tools = new Map<string, ToolName[]>();

  /** A later entry replaces an earlier one of the same kind and name. */
  constructor(entries: Entry[], tools: ToolName[], tables: string[]) {
    this.tables = tables;
    for (const entry of entries) {
      this.#entries.getOrInsert(entry.kind, new Map()).set(entry.name, entry);
    }
    for (const tool of tools) {
      for (const spelling of new Set([tool.name, tool.operation])) {
        this.#tools.getOrInsert(spelling, []).push(tool);
      }
    }
  }

  find(kind: string, name: string): Entry | undefined {
    return this.#entries.get(kind)?.get(name);
  }

  all(kind: string, offer?: string): Entry[] {
    return [...(this.#entries.get(kind)?.values() ?? [])].filter((entry) => offers(entry, offer));
  }

  /** By full name or bare operation. */
  tools(spelling: string, server?: string): ToolName[] {
    return (this.#tools.get(spelling) ?? []).filter((tool) => !server || tool.server === server);
  }

  toolSpellings(server?: string): string[] {
    return [...this.#tools.keys()].filter((spelling) => this.tools(spelling, server).length > 0);
  }
}

export function offers(entry: Entry, offer?: string): boolean {
  return !offer || (entry.offers?.includes(offer) ?? true);
}

/** Resolves the names in one document, and keeps a list of what it uses. */
export class Links {
  readonly catalogue: Catalogue;
  readonly report: Report;
  readonly uses: (Use & { path: Path })[] = [];

  constructor(catalogue: Catalogue, report: Report) {
    this.catalogue = catalogue;
    this.report = report;
  }

  /** False, once reported, when there is no such definition or it is of the wrong sort. */
  use(use: Use, path: Path): boolean {
    const { kind, name, as } = use;
    const entry = name === undefined ? undefined : this.catalogue.find(kind, name);
    if (name === undefined || (entry && offers(entry, as))) return this.uses.push({ ...use, path }) > 0;

    const names = this.catalogue.all(kind, as).map((candidate) => candidate.name);
    const fault = entry && as ? `${kind} "${name}" is not ${describeOffer(as)}` : `there is no ${kind} "${name}"`;
    this.report(path, fault + didYouMean(name, names));
    return false;
  }

  tool(spelling: string, path: Path, server?: string): ToolName | undefined {
    const matches = this.catalogue.tools(spelling, server);
    const tool = matches.length === 1 ? matches[0] : matches.find(({ name }) => name === spelling);
    if (tool) this.uses.push({ kind: 'toolserver', name: tool.server, as: tool.name, path });
    else if (matches.length > 0) {
      this.report(path, `several servers have it; write one of ${matches.map(({ name }) => name).join(', ')}`);
    } else if (this.catalogue.all('toolserver').every((entry) => entry.offers)) {
      this.report(path, `there is no tool "${spelling}"${didYouMean(spelling, this.catalogue.toolSpellings(server))}`);
    }
    return tool;
  }
}
