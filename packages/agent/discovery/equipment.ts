import type { ToolOffer } from '../../models/chat.ts';
import type { Delegate } from '../control/delegate.ts';
import { planTool } from '../control/plan.ts';
import type { Toolbox } from '../loop.ts';
import { type ChosenTool, serverTool } from '../server-tools.ts';
import type { Beginning } from '../store.ts';
import { type AgentTool, toolbox } from '../toolbox.ts';
import type { TurnContext } from '../turn.ts';
import { Activation } from './activation.ts';
import { helpTool } from './help.ts';
import { readingTools, saveTool } from './records.ts';

export interface EquipmentOptions {
  lease: string;
  /** Each call's key starts with it. */
  idempotencyKey: string;
  /** Tools that the model is offered, but whose calls the turn judges itself. */
  alsoOffered: ToolOffer[];
  /** To follow the agent's prompt and its skills. */
  instructions: string[];
  makeDelegate(delegate: Delegate): AgentTool;
}

export interface Equipment {
  tools: Toolbox;
  /** What the turn has activated comes last, so that providers can cache all before it. */
  system(): string;
  /** Whether a saga has to undo this turn, though it failed. */
  mayHaveWritten(): boolean;
}

/** As much of its prompt as a listed delegate shows. */
const DELEGATE_CHARACTERS = 300;

/** The tools and the prompt of a turn: those of the agent, the built-in ones, and what it activates on the way. */
export async function equip(begun: Beginning, options: EquipmentOptions, context: TurnContext): Promise<Equipment> {
  const { agent, skills, bindings, messages } = begun;
  const { lease, idempotencyKey, alsoOffered, instructions, makeDelegate } = options;
  const { database, signal } = context;
  // A server's bindings hold for all of its tools, or activating one that the agent does not list would get round them.
  const makeTool = (chosen: ChosenTool): AgentTool =>
    serverTool(chosen, bindings.find(({ server }) => server === chosen.server.name)?.values, context);

  const activation = new Activation({
    agent,
    database,
    messages,
    given: () => ({ tools: [...own, ...alsoOffered].map(({ name }) => name), skills: skills.map(({ name }) => name) }),
    makeTool: (served) => makeTool({ ...served, named: false }),
    // Nobody chose this delegate for the agent, so it must not be a way round `entities` or `bind`.
    makeDelegate: ({ name, prompt }) =>
      makeDelegate({
        name,
        description: prompt.slice(0, DELEGATE_CHARACTERS),
        confinedTo: { entities: agent.entities, bindings },
      }),
  });
  const activated = (): AgentTool[] => activation.tools();
  const all = (): AgentTool[] => [...own, ...activated()];
  const own: AgentTool[] = [
    ...(agent.discover === false ? [] : [helpTool(agent.name, context), activation.tool]),
    ...readingTools(agent, context),
    ...(agent.schema ? [saveTool(agent, agent.schema, lease, context)] : []),
    ...(agent.plan ? [planTool(agent, all, context.runPlan)] : []),
    ...begun.delegates.map(makeDelegate),
    ...begun.tools.map(makeTool),
  ];
  await activation.resume();

  const prefix = [agent.prompt, ...skills.map(({ prompt }) => prompt), ...instructions];
  return {
    tools: toolbox(own, { alsoOffered, activated, idempotencyKey, signal, database, lease }),
    system: () => [...prefix, ...activation.prompts()].join('\n\n'),
    mayHaveWritten() {
      const calls = messages.flatMap((message) => (message.role === 'assistant' ? message.calls : []));
      return all().some((tool) => tool.writes && calls.some(({ name }) => tool.name.endsWith(name)));
    },
  };
}
