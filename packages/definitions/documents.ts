import { Refusal } from '../values/errors.ts';
import { isJsonObject, type Json } from '../values/json.ts';
import type { Faults } from './faults.ts';
import { isKind, KINDS, type KindName, kindHint } from './kinds/index.ts';
import type { Document, ImportedTools } from './kinds/kind.ts';
import { checkShape, type Report } from './shape.ts';
import { readYaml, type Source } from './yaml.ts';

/** A document on its way to being a definition. */
export interface Draft {
  kind: KindName;
  name: string;
  /** As the author wrote it. */
  written: Json;
  /** Undefined once a fault leaves nothing to compile. Its name still counts, so that links to it are not reported too. */
  document?: Document;
  /** A tool server's, which the engine fetches between reading and compiling. */
  imported?: ImportedTools;
  /** Reports a fault, which refuses the whole apply. */
  report: Report;
  warn: Report;
}

/** Splits a text into documents and checks the shape of each. Links are checked when they are compiled. */
export function readDocuments(text: string, faults: Faults, warnings: Faults): Draft[] {
  const sources = readYaml(text, faults);
  faults.refuseIfAny();
  if (sources.length === 0) throw new Refusal('invalid', 'there is no document here; each has a kind and a name');

  const drafts = new Map<string, Draft>();
  const firstOffsets = new Map<string, number>();
  for (const source of sources) {
    const draft = draftOf(source, reportTo(faults, source), reportTo(warnings, source));
    if (!draft) continue;
    const label = `${draft.kind} "${draft.name}"`;
    const first = firstOffsets.get(label);
    if (first !== undefined) draft.report(['name'], `${label} is also defined at line ${faults.lineAt(first)}`);
    else firstOffsets.set(label, source.offsetOf(['name']));
    drafts.set(label, draft);
  }
  return [...drafts.values()];
}

function reportTo(faults: Faults, source: Source): Report {
  return (path, message) => faults.add(source.offsetOf(path), message, path.join('.') || undefined);
}

function draftOf({ value }: Source, report: Report, warn: Report): Draft | undefined {
  if (!isJsonObject(value)) return void report([], 'a document must be a map, with a kind and a name');
  const { kind, name } = value;
  if (!isKind(kind)) return void report(['kind'], kindHint(kind));
  const document = checkShape<Document>(KINDS[kind].schema, value, report);
  return typeof name === 'string' ? { kind, name, written: value, document, report, warn } : undefined;
}
