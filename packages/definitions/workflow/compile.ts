import type { CompiledStep, Reference, StepKind, Template } from '../compiled.ts';
import { objectTemplate, valueTemplate } from '../template.ts';
import { actionOf, compileAction } from './actions.ts';
import type { WorkflowContext } from './context.ts';
import { StepGraph, type StepNode } from './graph.ts';
import { checkSchema, compilePolicy, defaultPolicy, type Written } from './policy.ts';
import type { WorkflowDocument } from './schema.ts';
import { Site } from './site.ts';
import { compileCondition } from './statement.ts';

export type { WorkflowContext };

/** Reports every fault to the context. The steps are fit to store only if there was none. */
export async function compileWorkflow(document: WorkflowDocument, context: WorkflowContext): Promise<CompiledStep[]> {
  const graph = new StepGraph(document.steps, context);
  const root = new Site({ context, graph });
  if (document.input) await checkSchema(document.input, root.at('input'));

  const steps: CompiledStep[] = [];
  const templates: CompiledStep[] = [];
  for (const node of graph.nodes) {
    const site = root.at('steps', node.no).with({ reader: node });
    const step = { ...(await compileTask(node.no, node.step.id, [node.step, site])), ...linksOf(node) };
    steps.push(step);
    if (!node.step.matrix) continue;

    const template_no = graph.nodes.length + templates.length;
    const written: Written = [node.step.matrix.template, site.at('matrix', 'template').with({ inMatrix: true })];
    const template = await compileTask(template_no, step.name, written, [[node.step, site]]);
    templates.push({ ...template, role: 'template', matrix_no: node.no });
    Object.assign(step.spec, { template_no });
  }
  const output = document.output === undefined ? undefined : valueTemplate(document.output, root.at('output'));
  return withEnd([...steps, ...templates], output);
}

/** The implicit workflow of a chat turn. */
export function turnSteps(agentName: string): CompiledStep[] {
  const input: Template = [{ source: 'input', path: [], as_text: false, label: '{{run}}' }];
  return withEnd([{ ...plainStep(0, 'turn', 'agent'), spec: { agent: agentName }, input }]);
}

async function compileTask(no: number, name: string, own: Written, inherited: Written[] = []): Promise<CompiledStep> {
  const [task, site] = own;
  const kind = actionOf(task, site);
  if (!kind) return plainStep(no, name, 'fail');
  const { spec, input = null } = await compileAction(kind, task, site);
  return {
    ...plainStep(no, name, kind),
    // A matrix's retry, timeout and the like are meant for its children.
    ...(await compilePolicy('embeds' in spec ? 'embed' : kind, kind === 'matrix' ? [] : [...inherited, own])),
    condition: task.when === undefined ? null : await compileCondition(task.when, site.at('when')),
    spec,
    input,
  };
}

function linksOf({ step, needs, dependents, undo, undoes }: StepNode): Partial<CompiledStep> {
  return {
    role: undoes ? 'undo' : 'main',
    needs: needs.map(({ no }) => no),
    dependents: dependents.map(({ no }) => no),
    undo_no: undo?.no ?? null,
    continue_on_failure: step.continue_on === 'failed',
  };
}

function withEnd(steps: CompiledStep[], output?: Template): CompiledStep[] {
  const leaves = steps.filter(({ role, dependents }) => role === 'main' && dependents.length === 0);
  for (const leaf of leaves) leaf.dependents.push(steps.length);
  const needs = leaves.map(({ step_no }) => step_no);
  const all = [...steps, { ...plainStep(steps.length, '$end', 'end'), needs, input: output ?? resultsOf(leaves) }];
  for (const step of all) step.joins = step.dependents.filter((no) => (all[no]?.needs.length ?? 0) > 1);
  return all;
}

function resultsOf(leaves: CompiledStep[]): Template {
  if (leaves.length === 1) return leaves.map(resultOf);
  return objectTemplate(Object.fromEntries(leaves.map((leaf) => [leaf.name, [resultOf(leaf)]])));
}

function resultOf({ step_no, name }: CompiledStep): Reference {
  return { source: 'result', step_no, path: [], default: null, as_text: false, label: `{{steps.${name}.result}}` };
}

function plainStep(step_no: number, name: string, kind: StepKind): CompiledStep {
  return {
    step_no,
    name,
    kind,
    role: 'main',
    needs: [],
    dependents: [],
    matrix_no: null,
    undo_no: null,
    condition: null,
    input: null,
    spec: {},
    continue_on_failure: false,
    ...defaultPolicy(kind),
  };
}
