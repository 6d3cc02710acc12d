import { didYouMean } from '../../values/nearest.ts';
import type { Path, WorkflowContext } from './context.ts';
import type { Step } from './schema.ts';

/** Each suggestion compares a name with every step's, so a document full of unknown names gets only so many. */
const MOST_SUGGESTIONS = 50;

export interface StepNode {
  step: Step;
  no: number;
  needs: StepNode[];
  dependents: StepNode[];
  undo?: StepNode;
  /** Set on an undo step. */
  undoes?: StepNode;
  /** A bit for each step that has ended before this one starts. Unknown behind a cycle. */
  upstream?: bigint;
}

/** How a workflow's steps depend on each other. Building it reports whatever keeps them from forming a DAG. */
export class StepGraph {
  readonly nodes: StepNode[];
  readonly #byId = new Map<string, StepNode>();
  readonly #context: WorkflowContext;
  #suggestions = 0;

  constructor(steps: Step[], context: WorkflowContext) {
    this.#context = context;
    this.nodes = steps.map((step, no) => ({ step, no, needs: [], dependents: [] }));
    for (const node of this.nodes) {
      if (this.#byId.has(node.step.id)) this.#report(node, ['id'], `another step has the id "${node.step.id}"`);
      else this.#byId.set(node.step.id, node);
    }
    for (const node of this.nodes) this.#linkUndo(node);
    for (const node of this.nodes) this.#linkNeeds(node);
    this.#findUpstream();
    this.#reportCycle();
  }

  /** Reports an unknown id. */
  find(id: string, path: Path): StepNode | undefined {
    const node = this.#byId.get(id);
    if (node) return node;
    const suggestion = this.#suggestions++ < MOST_SUGGESTIONS ? didYouMean(id, this.#byId.keys()) : '';
    this.#context.report(path, `there is no step "${id}"${suggestion}`);
    return undefined;
  }

  #report(node: StepNode, path: Path, message: string): void {
    this.#context.report(['steps', node.no, ...path], message);
  }

  #linkUndo(node: StepNode): void {
    const { compensate_with: id } = node.step;
    const undo = id && this.find(id, ['steps', node.no, 'compensate_with']);
    if (!undo) return;
    if (undo === node) this.#report(node, ['compensate_with'], 'a step cannot undo itself');
    else if (undo.undoes) {
      this.#report(node, ['compensate_with'], `"${id}" already undoes "${undo.undoes.step.id}"; give each its own`);
    } else [node.undo, undo.undoes] = [undo, node];
  }

  #linkNeeds(node: StepNode): void {
    if (node.undoes) {
      for (const key of ['needs', 'compensate_with'] as const) {
        if (node.step[key]?.length) this.#report(node, [key], `${onlyUndoes(node)}, so it cannot have ${key}`);
      }
      return;
    }
    const needs = new Set<StepNode>();
    for (const [index, id] of (node.step.needs ?? []).entries()) {
      const need = this.find(id, ['steps', node.no, 'needs', index]);
      if (need?.undoes) this.#report(node, ['needs', index], `${onlyUndoes(need)}, so no step can need it`);
      else if (need) needs.add(need);
    }
    node.needs = [...needs];
    for (const need of needs) need.dependents.push(node);
  }

  #findUpstream(): void {
    const awaited = new Map(this.nodes.map((node) => [node, node.needs.length]));
    const ready = this.nodes.filter((node) => node.needs.length === 0 && !node.undoes);
    for (const node of ready) {
      node.upstream = node.needs.reduce((bits, need) => bits | withUpstream(need), 0n);
      if (node.undo) node.undo.upstream = withUpstream(node);
      for (const dependent of node.dependents) {
        awaited.set(dependent, (awaited.get(dependent) ?? 0) - 1);
        if (awaited.get(dependent) === 0) ready.push(dependent);
      }
    }
  }

  /** A step that never became ready needs another such step, so following those leads round a cycle. */
  #reportCycle(): void {
    const isStuck = (node: StepNode): boolean => node.upstream === undefined && !node.undoes;
    const trail = new Set<StepNode>();
    let node = this.nodes.find(isStuck);
    for (; node && !trail.has(node); node = node.needs.find(isStuck)) trail.add(node);
    if (!node) return;
    const cycle = [...[...trail].slice([...trail].indexOf(node)), node];
    this.#report(node, ['needs'], `these steps form a cycle: ${cycle.map(({ step }) => step.id).join(' needs ')}`);
  }
}

/** Behind a cycle anything passes, since the cycle is the fault to report. */
export function isUpstream(node: StepNode, of: StepNode): boolean {
  return of.upstream === undefined || ((of.upstream >> BigInt(node.no)) & 1n) === 1n;
}

export function onlyUndoes({ step, undoes }: StepNode): string {
  return `"${step.id}" runs only to undo "${undoes?.step.id}"`;
}

function withUpstream(node: StepNode): bigint {
  return (node.upstream ?? 0n) | (1n << BigInt(node.no));
}
