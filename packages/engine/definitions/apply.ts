import type { Database } from '../../database/database.ts';
import type { StoredCatalogue } from '../../definitions/catalogue.ts';
import { compileDefinitions } from '../../definitions/compile.ts';
import { type Draft, readDocuments } from '../../definitions/documents.ts';
import { Faults } from '../../definitions/faults.ts';
import type { ToolServerDocument } from '../../definitions/kinds/tool-server.ts';
import { schedulesIn } from '../../definitions/scheduled-workflows.ts';
import type { Outbound } from '../../outbound/outbound.ts';
import { importToolServer } from '../../tools/import.ts';
import { Failure, type Issue, Refusal } from '../../values/errors.ts';
import { type Again, untilSettled } from './retry.ts';

export interface Applied {
  items: { kind: string; name: string; version: number; changed: boolean }[];
  warnings: Issue[];
}

/** What `p8_core.store_definitions` gives. `warnings` has a list for each item. */
type Stored =
  | { items: Applied['items']; warnings: { step_no: number; message: string }[][] }
  | { refused: { agent: string; property: string; message: string } };

const PARALLEL_IMPORTS = 8;

/** Stores all of the documents in a text, or none. */
export async function applyDefinitions(
  { database, outbound }: { database: Database; outbound: Outbound },
  userId: string,
  written: string,
  { dryRun = false }: { dryRun?: boolean } = {},
): Promise<Applied> {
  const routines = database.as(userId);
  // Read first, so that a caller without the permission has nothing parsed or fetched.
  const firstRead = await routines.call<StoredCatalogue>('read_catalogue');
  const text = written.replace(/\r\n?/g, '\n');
  const [faults, warnings] = [new Faults(text, 'error'), new Faults(text, 'warning')];
  const drafts = readDocuments(text, faults, warnings);
  const other = firstRead.schedules_only && drafts.find(({ kind }) => kind !== 'schedule');
  if (other) {
    throw new Refusal(
      'forbidden',
      `${other.kind} "${other.name}" needs the permission definitions.write; you may apply only schedules`,
    );
  }
  await importTools(drafts, outbound);

  const workflows = schedulesIn(drafts).map(({ schedule }) => schedule.workflow);
  let unused = workflows.length === 0 ? firstRead : undefined;
  const stored = await untilSettled<Stored>(async () => {
    const catalogue = unused ?? (await routines.call<StoredCatalogue>('read_catalogue', { workflows }));
    unused = undefined;
    const definitions = await compileDefinitions(drafts, catalogue);
    faults.refuseIfAny();
    return routines.call<Stored | Again>('store_definitions', { definitions, revision: catalogue.revision, dryRun });
  });

  if ('refused' in stored) {
    const { agent, property, message } = stored.refused;
    const draft = drafts.find(({ kind, name }) => kind === 'agent' && name === agent);
    draft?.report(property ? ['properties', property] : [], `agent "${agent}": ${message}`);
    throw new Refusal('conflict', Refusal.of(faults.issues()).message, faults.issues());
  }
  for (const [index, draft] of drafts.entries()) {
    for (const { step_no, message } of stored.warnings[index] ?? []) draft.warn(['steps', step_no], message);
  }
  return { items: stored.items, warnings: warnings.issues() };
}

async function importTools(drafts: Draft[], outbound: Outbound): Promise<void> {
  const servers = drafts.filter(({ kind, document }) => kind === 'toolserver' && document).values();
  const takeTurns = async (): Promise<void> => {
    for (const server of servers) await importServer(server, outbound);
  };
  await Promise.all(Array.from({ length: PARALLEL_IMPORTS }, takeTurns));
}

async function importServer(draft: Draft, outbound: Outbound): Promise<void> {
  const document = draft.document as ToolServerDocument;
  const source = document.mcp ? 'mcp' : 'openapi';
  try {
    const { skipped, ...imported } = await importToolServer(document, outbound);
    draft.imported = imported;
    for (const { operation, reason } of skipped) draft.warn([source], `${operation} is left out: ${reason}`);
  } catch (error) {
    if (!(error instanceof Failure || error instanceof Refusal)) throw error;
    draft.document = undefined;
    const { field = source, message } = (error instanceof Refusal && error.issues[0]) || { message: error.message };
    draft.report([field], message);
  }
}
