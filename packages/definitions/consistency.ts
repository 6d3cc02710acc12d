// Rules that hold between definitions, whether they are in this apply or stored.
import { type Catalogue, describeOffer, type Entry, type Links, offers, type StoredCatalogue } from './catalogue.ts';
import type { Draft } from './documents.ts';
import { tableName } from './entity.ts';
import { MODEL_SORTS, type ModelDocument, sortOf } from './kinds/model.ts';

export interface Linked {
  draft: Draft;
  links: Links;
}

function labelOf({ kind, name }: Pick<Entry, 'kind' | 'name'>): string {
  return `${kind} "${name}"`;
}

/** A changed definition must still offer what the stored ones use it for. */
export function checkUsers(drafts: Draft[], stored: StoredCatalogue, catalogue: Catalogue): void {
  const applied = new Map(drafts.map((draft) => [labelOf(draft), draft]));
  for (const user of stored.entries) {
    if (applied.has(labelOf(user))) continue;
    for (const { kind, name, as } of user.uses) {
      const used = name === undefined ? undefined : catalogue.find(kind, name);
      if (!used || !as || offers(used, as)) continue;
      const fault = `${labelOf(user)} uses it as ${describeOffer(as)}, which it would no longer be`;
      applied.get(labelOf(used))?.report([], `${fault}; change that ${user.kind} in the same apply`);
    }
  }
}

/** What is stored has no cycle, so any new one passes through a draft. The walk keeps its own stack, for long chains. */
export function checkCycles(linked: Linked[], catalogue: Catalogue): void {
  const drafts = new Map(linked.map((one) => [catalogue.find(one.draft.kind, one.draft.name), one]));
  const done = new Set<Entry>();
  const open = new Set<Entry>();
  const stack = [...drafts.keys()].reverse();
  for (let entry = stack.at(-1); entry; entry = stack.at(-1)) {
    if (open.delete(entry) || done.has(entry)) {
      done.add(stack.pop() as Entry);
      continue;
    }
    open.add(entry);
    for (const { kind, name } of entry.uses) {
      // Agents may read each other's records, and delegate to each other: a turn has limits of its own.
      const used =
        name === undefined || (entry.kind === 'agent' && kind === 'agent') ? undefined : catalogue.find(kind, name);
      if (used && open.has(used)) reportCycle([...open].slice([...open].indexOf(used)), drafts);
      else if (used) stack.push(used);
    }
  }
}

function reportCycle(cycle: Entry[], drafts: Map<Entry | undefined, Linked>): void {
  const start = cycle.findIndex((entry) => drafts.has(entry));
  const round = [...cycle.slice(start), ...cycle.slice(0, start + 1)];
  const { links } = drafts.get(round[0]) as Linked;
  const path = links.uses.find(({ kind, name }) => kind === round[1]?.kind && name === round[1].name)?.path ?? [];
  links.report(path, `this makes a cycle: ${round.map(({ name }) => name).join(' → ')}`);
}

/** Stored defaults that give way to a new one. Each gets a version that says `default: false`. */
export function displacedDefaults(drafts: Draft[], stored: StoredCatalogue): Draft[] {
  const models = drafts.filter(({ kind }) => kind === 'model');
  return (stored.default_models as ModelDocument[]).flatMap((old): Draft[] => {
    const heir = models.find(({ document }) => {
      const model = document as ModelDocument | undefined;
      return model?.default && sortOf(model) === sortOf(old);
    });
    if (!heir || models.some(({ name }) => name === old.name)) return [];
    const document = { ...old, default: false };
    return [{ ...heir, name: old.name, written: document, document }];
  });
}

export function checkDefaults(drafts: Draft[], catalogue: Catalogue): void {
  for (const sort of MODEL_SORTS) {
    const models = catalogue.all('model', sort).filter((model) => model.offers);
    const [first, ...others] = models.filter((model) => offers(model, 'default'));
    const draftOf = (entry: Entry): Draft | undefined => drafts.find((draft) => labelOf(draft) === labelOf(entry));
    for (const other of others) {
      draftOf(other)?.report(['default'], `model "${first?.name}" is the default ${sort} model too; keep one`);
    }
    if (first || models.length < 2) continue;

    const users = [...catalogue.all('agent'), ...catalogue.all('workflow')].filter(({ uses }) =>
      uses.some(({ name, as }) => name === undefined && as === sort),
    );
    const involved = new Set([...users, ...models].map(labelOf));
    const fault = `${users.slice(0, 5).map(labelOf).join(', ')} cannot call a model until one ${sort} model says default: true`;
    if (users.length > 0) drafts.find((draft) => involved.has(labelOf(draft)))?.warn([], fault);
  }
}

export function checkTables(drafts: Draft[], catalogue: Catalogue): void {
  const agents = new Map(drafts.filter(({ kind }) => kind === 'agent').map((draft) => [draft.name, draft]));
  const owners = new Map<string, string>();
  for (const { name, offers } of catalogue.all('agent', 'records')) {
    if (!offers) continue;
    const table = tableName(name);
    const owner = owners.get(table);
    if (owner === undefined) owners.set(table, name);
    else {
      const fault = `agents "${owner}" and "${name}" would share the table entities.${table}; rename one`;
      (agents.get(name) ?? agents.get(owner))?.report(['name'], fault);
    }
  }
}
