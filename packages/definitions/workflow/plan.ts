// A workflow that a model wrote. It goes through the same compiler as any other, with less to choose from.
import { checkRead } from '../../p8ql/check-sql.ts';
import { type Issue, Refusal } from '../../values/errors.ts';
import type { Json } from '../../values/json.ts';
import { didYouMean } from '../../values/nearest.ts';
import type { CompiledStep, Specs, Statement } from '../compiled.ts';
import { secondsOf } from '../duration.ts';
import { checkShape, type Report } from '../shape.ts';
import { compileWorkflow } from './compile.ts';
import type { Path, WorkflowContext } from './context.ts';
import { PLAN_LIMITS, type PlannedAction, type PlanRights } from './plan-rights.ts';
import { type Step, type Task, workflowSchema } from './schema.ts';

export interface CompiledPlan {
  steps: CompiledStep[];
  /** Those that its SQL names, for the database to hold against what the agent may read. */
  tables: string[];
}

const ACTIONS = ['sql', 'p8ql', 'tool', 'agent', 'matrix', 'timer'];
const KEYS = [...ACTIONS, 'id', 'description', 'needs', 'when', 'input', 'continue_on', 'output_schema'];

/** Throws a `Refusal` that lists the faults, for the model to repair. */
export async function compilePlan(written: Json, rights: PlanRights): Promise<CompiledPlan> {
  const issues: Issue[] = [];
  const report: Report = (path, message) => void issues.push({ field: path.join('.'), message });
  // The turn reads each step's result, so the run needs no output of its own.
  const document = checkShape(workflowSchema, { kind: 'workflow', name: 'plan', steps: written, output: {} }, report);
  if (document) limitSteps(document.steps, report);
  if (!document || issues.length > 0) throw Refusal.of(issues);

  const steps = await compileWorkflow(document, contextOf(rights, report));
  if (issues.length > 0) throw Refusal.of(issues);
  for (const { spec } of steps) Object.assign(spec, actionFor(spec, rights), { entities: rights.entities });
  return { steps, tables: (await Promise.all(steps.flatMap(statementsOf).map(tablesOf))).flat() };
}

/** The matrices share the rows that a plan may have. */
function limitSteps(steps: Step[], report: Report): void {
  if (steps.length > PLAN_LIMITS.steps) report(['steps'], `holds more than the limit of ${PLAN_LIMITS.steps} steps`);
  const share = Math.floor(PLAN_LIMITS.rows / steps.filter(({ matrix }) => matrix).length);
  for (const [no, step] of steps.entries()) {
    checkTask(step, ['steps', no], report);
    if (!step.matrix) continue;
    checkTask(step.matrix.template, ['steps', no, 'matrix', 'template'], report);
    step.matrix.max_fanout = Math.min(step.matrix.max_fanout ?? Infinity, share);
    step.matrix.concurrency = Math.min(step.matrix.concurrency ?? Infinity, PLAN_LIMITS.concurrency);
  }
}

function checkTask(task: Task, path: Path, report: Report): void {
  for (const key of Object.keys(task).filter((given) => !KEYS.includes(given))) {
    report([...path, key], `is not allowed in a plan, whose actions are ${ACTIONS.join(', ')}`);
  }
  if (typeof task.sql === 'object' && task.sql.write) report([...path, 'sql'], "a plan's SQL can only read");
  // In a workflow it defaults to the run's input, and a plan has none.
  if (task.agent !== undefined && task.input === undefined) report([...path, 'input'], 'is needed: say what to ask');
  if (task.timer !== undefined && !(secondsOf(task.timer) <= PLAN_LIMITS.timerDays * 86_400)) {
    report([...path, 'timer'], `must be a duration of at most ${PLAN_LIMITS.timerDays}d, such as 30s`);
  }
}

function contextOf({ actions, entities }: PlanRights, report: Report): WorkflowContext {
  const tools = actions.filter((action) => 'tool' in action);
  const agents = actions.flatMap((action) => ('agent' in action ? action.agent : []));
  return {
    report,
    tables: [],
    has(kind, name, path) {
      // What is not known here is checked when the step runs.
      const known = kind === 'agent' ? agents : kind === 'entity' ? entities : undefined;
      if (!known || known.includes(name)) return true;
      report(path, `you have no ${kind} "${name}"${didYouMean(name, known)}`);
      return false;
    },
    tool(name, path) {
      const bare = tools.filter(({ tool }) => tool.endsWith(`__${name}`));
      const found = tools.find(({ tool }) => tool === name) ?? (bare.length === 1 ? bare[0] : undefined);
      const names = tools.map(({ tool }) => tool);
      if (!found) report(path, `you have no API tool "${name}"${didYouMean(name, names)}`);
      return found && { server: found.server, name: found.tool };
    },
  };
}

function actionFor(spec: CompiledStep['spec'], { actions }: PlanRights): PlannedAction | undefined {
  if ('tool' in spec) return actions.find((action) => 'tool' in action && action.tool === spec.tool);
  if ('agent' in spec) return actions.find((action) => 'agent' in action && action.agent === spec.agent);
  return undefined;
}

function statementsOf({ condition, spec }: CompiledStep): Statement[] {
  const { statement, rows } = spec as Partial<Specs['sql'] & Specs['matrix']>;
  return [condition, statement, rows].filter((found) => found != null);
}

function tablesOf({ text }: Statement): Promise<string[]> {
  return checkRead(text.replace(/%%|%\d+\$s/g, (mark) => (mark === '%%' ? '%' : '(null)')));
}
