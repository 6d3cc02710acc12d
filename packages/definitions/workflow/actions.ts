import { writeJson } from '../../values/json.ts';
import { LIMITS } from '../../values/limits.ts';
import type { Specs, StepKind, Template } from '../compiled.ts';
import { DURATION_RULE, secondsOf } from '../duration.ts';
import { objectTemplate, parseTemplate, solePlaceholder, textTemplate, valueTemplate } from '../template.ts';
import { compileQuery } from './p8ql.ts';
import { compileRest } from './rest.ts';
import type { Task } from './schema.ts';
import type { Site } from './site.ts';
import { compileCondition, compileStatement } from './statement.ts';

export type ActionKind = Exclude<StepKind, 'end'>;

interface Action<Kind extends ActionKind> {
  /** A matrix's template is numbered once the step is added. */
  spec: Omit<Specs[Kind], 'template_no'>;
  input?: Template;
}

type ActionCompilers = {
  [Kind in ActionKind]: (
    value: NonNullable<Task[Kind]>,
    task: Task,
    site: Site,
  ) => Action<Kind> | Promise<Action<Kind>>;
};

const DEFAULT_CONCURRENCY = 100;
const DEFAULT_REPEATS = 1000;

/** A new kind of step has a key in the schema, an entry in `Specs` and a compiler here. */
const COMPILERS: ActionCompilers = {
  async sql(sql, _task, site) {
    const statement = await (typeof sql === 'string'
      ? compileStatement(sql, site.at('sql'))
      : compileStatement(sql.statement, site.at('sql', 'statement'), sql.write));
    return { spec: { statement } };
  },

  p8ql: (query, _task, site) => compileQuery(query, site.at('p8ql')),

  save({ entity, records }, _task, site) {
    if (typeof records === 'string' && !solePlaceholder(parseTemplate(records))) {
      site.at('save', 'records').report('must be a record, an array of records, or one reference to either');
    }
    return {
      spec: { entity: site.at('save', 'entity').link('entity', entity) },
      input: valueTemplate(records, site.at('save', 'records')),
    };
  },

  fail: (message, _task, site) => ({ spec: {}, input: textAt(message, site.at('fail')) }),

  rest: (_rest, task, site) => compileRest(task, site),

  embed: (text, { model }, site) => ({
    spec: { model: model && site.at('model').link('model', model) },
    input: textAt(text, site.at('embed')),
  }),

  agent: (name, { input = '{{run}}', session_group }, site) => ({
    spec: { agent: site.at('agent').link('agent', name) },
    input: objectTemplate({
      input: valueTemplate(input, site.at('input')),
      session_group: session_group ? textAt(session_group, site.at('session_group')) : undefined,
    }),
  }),

  tool(name, task, site) {
    const tool = site.context.tool(name, site.at('tool').path);
    return { spec: { server: tool?.server ?? '', tool: tool?.name ?? name }, input: inputOf(task, site) };
  },

  work: (_work, task, site) => ({ spec: { queue: task.queue ?? 'default' }, input: inputOf(task, site) }),

  async matrix(matrix, _task, site) {
    const { rows, max_fanout = LIMITS.matrixChildren, concurrency = DEFAULT_CONCURRENCY, min_success = 1 } = matrix;
    const spec = { max_fanout, concurrency, min_success };
    return typeof rows === 'string' && !solePlaceholder(parseTemplate(rows.trim()))
      ? { spec: { ...spec, rows: await compileStatement(rows, site.at('matrix', 'rows')) } }
      : { spec, input: valueTemplate(typeof rows === 'string' ? rows.trim() : rows, site.at('matrix', 'rows')) };
  },

  timer(duration, _task, site) {
    if (String(duration).includes('{{')) return { spec: {}, input: valueTemplate(duration, site.at('timer')) };
    const seconds = secondsOf(duration);
    if (Number.isNaN(seconds)) site.at('timer').report(DURATION_RULE);
    return { spec: {}, input: [writeJson(seconds)] };
  },

  signal: (_signal, task, site) => ({ spec: { approvers: task.approvers }, input: inputOf(task, site) }),

  async workflow(name, task, site) {
    const repeat = task.repeat && {
      while: await compileCondition(task.repeat.while, site.at('repeat', 'while').with({ inRepeat: true })),
      max: task.repeat.max ?? DEFAULT_REPEATS,
    };
    return { spec: { workflow: site.at('workflow').link('workflow', name), repeat }, input: inputOf(task, site) };
  },
};

const ACTIONS = Object.keys(COMPILERS) as ActionKind[];

/** The keys that only some actions take. */
const OPTIONS: [keyof Task, ActionKind[]][] = [
  ['input', ['agent', 'tool', 'work', 'workflow', 'signal']],
  ['origins', ['rest']],
  ['model', ['embed']],
  ['session_group', ['agent']],
  ['queue', ['work']],
  ['approvers', ['signal']],
  ['repeat', ['workflow']],
];

/** Reports a task that does not have exactly one action. */
export function actionOf(task: Task, site: Site): ActionKind | undefined {
  const [kind, another] = ACTIONS.filter((action) => task[action] !== undefined);
  if (!kind) site.report(`needs an action, one of ${ACTIONS.join(', ')}`);
  else if (another) site.at(another).report(`a step has one action, and this has both ${kind} and ${another}`);
  return another ? undefined : kind;
}

export async function compileAction<Kind extends ActionKind>(
  kind: Kind,
  task: Task,
  site: Site,
): Promise<Action<Kind>> {
  for (const [key, kinds] of OPTIONS) {
    if (task[key] === undefined || kinds.includes(kind)) continue;
    site.at(key).report(`goes with ${kinds.join(', ')}, not with ${kind}`);
  }
  return COMPILERS[kind](task[kind] as NonNullable<Task[Kind]>, task, site);
}

function inputOf({ input = {} }: Task, site: Site): Template {
  return valueTemplate(input, site.at('input'));
}

function textAt(text: string, site: Site): Template {
  return textTemplate(parseTemplate(text), site);
}
