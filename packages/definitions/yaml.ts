// YAML 1.2, and so JSON, as values that remember where they were written.
import { isAlias, isMap, isScalar, type ParsedNode, type Scalar, type YAMLMap, type YAMLSeq } from 'yaml';
import { isJsonObject, type Json, type JsonObject, numberFrom } from '../values/json.ts';
import { LIMITS } from '../values/limits.ts';
import type { Faults } from './faults.ts';
import { QUOTE_TEMPLATE, TOO_DEEP, yamlDocuments } from './yaml-syntax.ts';

export type Path = readonly PropertyKey[];

export interface Source {
  value: Json;
  /** Where a part of the value stands in the text. A path that leads nowhere gives its nearest parent. */
  offsetOf(path: Path): number;
}

/** What aliases may add to a text, in all. */
const ALIAS_CHARACTERS = 1_000_000;

/** A value, with its measures once aliases are expanded. */
interface Measured {
  value: Json;
  size: number;
  height: number;
}

/** Each document of a stream, or each of its members where it is a list. Empty documents are left out. */
export function readYaml(text: string, faults: Faults): Source[] {
  const builder = new Builder(faults);
  const sources: Source[] = [];
  for (const { contents } of yamlDocuments(text, faults)) {
    const { value } = builder.build(contents, 0);
    const start = contents?.range[0] ?? 0;
    const sourceAt = (above: Path, part: Json): Source => ({
      value: part,
      offsetOf: (path) => builder.find(value, start, [...above, ...path]),
    });
    if (Array.isArray(value)) for (const [index, member] of value.entries()) sources.push(sourceAt([index], member));
    else if (value !== null) sources.push(sourceAt([], value));
  }
  return sources;
}

class Builder {
  readonly #faults: Faults;
  readonly #anchors = new Map<string, Measured>();
  readonly #offsets = new Map<Json, Map<string, number>>();
  #expanded = 0;

  constructor(faults: Faults) {
    this.#faults = faults;
  }

  find(value: Json, offset: number, [key, ...rest]: Path): number {
    const found = key === undefined ? undefined : this.#offsets.get(value)?.get(String(key));
    return found === undefined ? offset : this.find((value as JsonObject)[String(key)] as Json, found, rest);
  }

  build(node: ParsedNode | null, depth: number): Measured {
    if (node === null) return { value: null, size: 1, height: 0 };
    if (depth === 0) this.#anchors.clear();
    let built: Measured;
    if (isAlias(node)) built = this.#expand(node.source, node.range[0]);
    else if (isScalar(node)) built = { value: scalarValue(node), size: node.source.length + 1, height: 0 };
    else built = isMap(node) ? this.#mapping(node, depth + 1) : this.#list(node, depth + 1);
    if (depth + built.height > LIMITS.nesting) throw this.#faults.fatal(node.range[0], TOO_DEEP);
    if (node.anchor) this.#anchors.set(node.anchor, built);
    return built;
  }

  #expand(anchor: string, offset: number): Measured {
    const known = this.#anchors.get(anchor);
    if (!known) throw this.#faults.fatal(offset, `no complete value above has the anchor &${anchor}`);
    this.#expanded += known.size;
    if (this.#expanded <= ALIAS_CHARACTERS) return known;
    throw this.#faults.fatal(offset, `aliases expand to more than the limit of ${ALIAS_CHARACTERS} characters`);
  }

  #list({ items }: YAMLSeq.Parsed, depth: number): Measured {
    const members = items.map((item) => this.build(item, depth));
    const list = members.map(({ value }) => value);
    this.#offsets.set(list, new Map(items.map((item, index) => [String(index), item.range?.[0] ?? 0])));
    return measure(list, members);
  }

  #mapping({ items, range }: YAMLMap.Parsed, depth: number): Measured {
    const entries = new Map<string, Json>();
    const offsets = new Map<string, number>();
    const members = items.flatMap((pair) => {
      const offset = pair.key?.range[0] ?? range[0];
      const [written, member] = [this.build(pair.key, depth), this.build(pair.value, depth)];
      const key = isScalar(pair.key) ? pair.key.source : written.value;
      if (typeof key !== 'string') this.#faults.add(offset, QUOTE_TEMPLATE);
      else if (offsets.has(key)) this.#faults.add(offset, repeated(key));
      else {
        offsets.set(key, offset);
        if (key === '<<' && isScalar(pair.key) && pair.key.type === 'PLAIN') this.#merge(member.value, entries, offset);
        else entries.set(key, member.value);
      }
      return [written, member];
    });
    const mapping = Object.fromEntries(entries);
    this.#offsets.set(mapping, offsets);
    return measure(mapping, members);
  }

  #merge(value: Json, entries: Map<string, Json>, offset: number): void {
    for (const source of Array.isArray(value) ? value : [value]) {
      if (!isJsonObject(source)) throw this.#faults.fatal(offset, '<< takes a map, or a list of maps');
      for (const [key, member] of Object.entries(source)) if (!entries.has(key)) entries.set(key, member);
    }
  }
}

function repeated(key: string): string {
  return `the key "${key}" is given twice${key === 'kind' ? '; put a line with --- between documents' : ''}`;
}

function measure(value: Json, members: Measured[]): Measured {
  const size = members.reduce((sum, member) => sum + member.size, 1);
  return { value, size, height: members.reduce((most, { height }) => Math.max(most, height), 0) + 1 };
}

const DECIMAL = /^(?:(-)|\+?)(\d*)(?:\.(\d*))?(e[-+]?\d+)?$/i;

/** Numbers are read again from their digits, which the parser rounds. */
function scalarValue({ value, source }: Scalar.Parsed): Json {
  if (typeof value !== 'number') return value as Json;
  const [decimal, sign = '', whole = '', fraction, exponent = ''] = DECIMAL.exec(source) ?? [];
  if (decimal) return numberFrom(`${sign}${whole.replace(/^0+/, '') || 0}${fraction ? `.${fraction}` : ''}${exponent}`);
  // What is left is hexadecimal or octal, or .inf and .nan, which JSON has no numbers for.
  return source.startsWith('0') ? numberFrom(BigInt(source).toString()) : source;
}
