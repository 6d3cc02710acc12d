import { PLAN_LIMITS, type PlanRights } from '../../definitions/workflow/plan-rights.ts';
import type { Json } from '../../values/json.ts';
import type { AgentTool } from '../toolbox.ts';

export interface Plan extends PlanRights {
  /** As the model wrote them. */
  steps: Json;
  agent: string;
  callKey: string;
}

/** Starts the plan once, pauses the turn until it has ended, and gives what its steps gave. */
export type PlanRunner = (plan: Plan) => Promise<Json>;

const DESCRIPTION = `Runs a workflow that you write, and returns each step's result. Steps run side by side unless one needs another.
A step is {id, needs?: [ids], when?: SQL condition, continue_on?: "failed"} with one action:
- sql: a SELECT, or p8ql: a query. The result is an array of rows.
- tool: the name of one of your API tools, with input: its arguments.
- agent: a delegate's name (without agent__), with input: text.
- matrix: {rows: a SELECT, an array or a reference to one, template: a step without id, run for each row}.
- timer: a wait, such as "30s".
Refer to a step that you need as {{steps.ID.result.PATH}} (array positions as .0), and in a template to {{item.KEY}}.
Example: [{"id":"late","sql":"select name from entities.task"},{"id":"each","needs":["late"],"matrix":{"rows":"{{steps.late.result}}","template":{"agent":"Writer","input":"Remind {{item.name}}"}}}]
At most ${PLAN_LIMITS.steps} steps, and ${PLAN_LIMITS.rows} matrix rows in all.`;

/** `tools` gives what the agent can call at that moment, which is all that its plan can. */
export function planTool(
  { name: agent, entities }: { name: string; entities?: string[] },
  tools: () => AgentTool[],
  runPlan: PlanRunner,
): AgentTool {
  return {
    name: 'run_plan',
    description: DESCRIPTION,
    parameters: {
      type: 'object',
      properties: { steps: { type: 'array', items: { type: 'object' } } },
      required: ['steps'],
    },
    writes: true,
    run({ steps = null }, { idempotencyKey }) {
      const actions = tools().flatMap(({ planned }) => planned ?? []);
      return runPlan({ steps, agent, entities, actions, callKey: idempotencyKey });
    },
  };
}
