import { didYouMean } from '../../values/nearest.ts';
import type { Reference } from '../compiled.ts';
import type { Placeholder, TemplateSite } from '../template.ts';
import type { Path, WorkflowContext } from './context.ts';
import { isUpstream, onlyUndoes, type StepGraph, type StepNode } from './graph.ts';

/** What the templates in one part of a workflow can read. */
interface Scope {
  context: WorkflowContext;
  graph: StepGraph;
  /** The step that reads. Without one it is the workflow's output, which comes after them all. */
  reader?: StepNode;
  inMatrix?: boolean;
  inRepeat?: boolean;
}

type Target = Pick<Reference, 'source' | 'step_no' | 'path'>;

const ROOTS = ['run', 'steps', 'item', 'result', 'user'];
const RUN_FACTS = ['$id', '$scheduled_at'];
export const USER_FACTS = ['id', 'name', 'tenant'];
const STEP_FACTS = ['result', 'response', 'idempotency_key'] as const;
/** Stands in for a reference that was reported, so that compiling goes on to find the other faults. */
const REPORTED: Target = { source: 'input', path: [] };

/** A place in a workflow document: where a fault is reported, and what can be referred to from there. */
export class Site implements TemplateSite {
  readonly path: Path;
  readonly #scope: Scope;

  constructor(scope: Scope, path: Path = []) {
    this.#scope = scope;
    this.path = path;
  }

  get context(): WorkflowContext {
    return this.#scope.context;
  }

  at(...keys: Path): Site {
    return new Site(this.#scope, [...this.path, ...keys]);
  }

  with(scope: Partial<Scope>): Site {
    return new Site({ ...this.#scope, ...scope }, this.path);
  }

  report(message: string): void {
    this.context.report(this.path, message);
  }

  /** Reports the name that stands here unless it is defined. */
  link(kind: Parameters<WorkflowContext['has']>[0], name: string): string {
    this.context.has(kind, name, this.path);
    return name;
  }

  resolve({ keys, ...written }: Placeholder): Omit<Reference, 'as_text'> {
    const target = this.#targetOf(keys);
    if (typeof target !== 'string') return { ...target, ...written };
    this.report(`${written.label}: ${target}`);
    return { ...REPORTED, ...written };
  }

  /** A string says what is wrong. */
  #targetOf([root = '', ...path]: string[]): Target | string {
    const whole = path.join('.');
    switch (root) {
      case 'run':
        if (RUN_FACTS.includes(whole)) return { source: 'run', path: [whole.slice(1)] };
        return whole.startsWith('$') ? `a run has ${RUN_FACTS.join(' and ')}` : { source: 'input', path };
      case 'steps':
        return this.#stepTarget(path);
      case 'item':
        if (!this.#scope.inMatrix) return "only a matrix's template has an item";
        return whole === '$index' ? { source: 'index', path: [] } : { source: 'item', path };
      case 'result':
        return this.#scope.inRepeat ? { source: 'last', path } : 'outside repeat.while, write steps.ID.result';
      case 'user':
        return USER_FACTS.includes(whole) ? { source: 'user', path } : `a user has ${USER_FACTS.join(', ')}`;
      default:
        return `a reference starts with one of ${ROOTS.join(', ')}${didYouMean(root, ROOTS)}`;
    }
  }

  #stepTarget([id, fact, ...path]: string[]): Target | string {
    const { graph, reader } = this.#scope;
    const source = STEP_FACTS.find((known) => known === fact);
    if (id === undefined || !source) return `after steps.ID comes one of ${STEP_FACTS.join(', ')}`;
    const node = graph.find(id, this.path);
    if (!node) return REPORTED;
    if (node.undoes) return `${onlyUndoes(node)}, so nothing can refer to it`;
    if (node === reader) return 'a step cannot refer to itself';
    if (reader && !isUpstream(node, reader)) {
      const needer = reader.undoes ?? reader;
      return `"${id}" is not upstream of "${needer.step.id}"; add it to that step's needs`;
    }
    if (source === 'response' && !node.step.rest && !node.step.p8ql)
      return 'only a rest step or a p8ql step has a response';
    if (source === 'idempotency_key' && path.length > 0) return 'an idempotency key is text, and has no parts';
    return { source, step_no: node.no, path };
  }
}
