import type { Routines } from '../../database/database.ts';
import type { CompiledAgent, CompiledSkill } from '../../definitions/compiled.ts';
import type { Message } from '../../models/chat.ts';
import { Failure } from '../../values/errors.ts';
import { type Json, parseJson } from '../../values/json.ts';
import type { ServedTool } from '../server-tools.ts';
import { type AgentTool, MOST_TOOLS } from '../toolbox.ts';
import { ACTIVATE, builtIn, succeededCalls } from './built-in.ts';

type Known =
  | { kind: 'tool'; name: string; source: ServedTool }
  | { kind: 'agent'; name: string; source: CompiledAgent }
  | { kind: 'skill'; name: string; source: CompiledSkill };

/** What `p8_core.find_functions` makes of a name. */
type Found = Known | { kind: 'ambiguous'; names: string[] } | { kind: 'unknown'; nearest: string | null };

export interface ActivationOptions {
  agent: CompiledAgent;
  /** Acts as the run's owner. */
  database: Routines;
  /** This turn's, which the loop adds to. */
  messages: Message[];
  /** The names of the tools and of the skills that the turn starts with. */
  given(): { tools: string[]; skills: string[] };
  makeTool(served: ServedTool): AgentTool;
  makeDelegate(agent: CompiledAgent): AgentTool;
}

/**
 * What a turn has activated is what its recorded results say. So it ends with the turn, and every attempt has the same
 * things in the same order.
 */
export class Activation {
  readonly #options: ActivationOptions;
  readonly #tools = new Map<string, AgentTool>();
  readonly #prompts = new Map<string, string>();

  constructor(options: ActivationOptions) {
    this.#options = options;
  }

  readonly tool: AgentTool = builtIn<{ function_names: string[] }>({
    name: ACTIVATE,
    description:
      'Activates tools, agents and skills for this turn, by the names that help or a record gave. You can then call them.',
    takes: { function_names: { type: 'array', items: { type: 'string', maxLength: 100 }, minItems: 1, maxItems: 32 } },
    run: ({ function_names }) => this.#activate(function_names),
  });

  /** Loads what earlier attempts activated, as far as the caller may still use it. */
  async resume(): Promise<void> {
    const names = this.#recorded();
    if (names.length === 0) return;
    for (const found of await this.#find(names)) if ('source' in found && names.includes(found.name)) this.#load(found);
  }

  tools(): AgentTool[] {
    return this.#recorded().flatMap((name) => this.#tools.get(name) ?? []);
  }

  prompts(): string[] {
    return this.#recorded().flatMap((name) => this.#prompts.get(name) ?? []);
  }

  async #activate(names: string[]): Promise<Json> {
    const activated = new Set<string>();
    const faults: string[] = [];
    for (const [index, found] of (await this.#find(names)).entries()) {
      const fault = 'source' in found ? this.#load(found) : describeMiss(found);
      if (fault) faults.push(`"${names[index]}" ${fault}`);
      else activated.add((found as Known).name);
    }
    if (activated.size === 0) throw new Failure(faults.join('\n'));
    return { activated: [...activated], ...(faults.length > 0 && { not_activated: faults }) };
  }

  /** Gives the reason when it cannot. */
  #load(found: Known): string | undefined {
    const { given, makeTool, makeDelegate } = this.#options;
    const { tools, skills } = given();
    if (found.kind === 'skill') {
      if (!skills.includes(found.name)) this.#prompts.set(found.name, found.source.prompt);
      return undefined;
    }
    const tool = found.kind === 'tool' ? makeTool(found.source) : makeDelegate(found.source);
    if (tools.includes(tool.name) || this.#tools.has(found.name)) return undefined;
    if (tools.length + this.#tools.size >= MOST_TOOLS) {
      return `does not fit: a turn can have ${MOST_TOOLS} tools, so go on with those that you have`;
    }
    this.#tools.set(found.name, tool);
    return undefined;
  }

  #find(names: string[]): Promise<Found[]> {
    const { name, tools, entities } = this.#options.agent;
    return this.#options.database.call<Found[]>('find_functions', { agent: { name, tools, entities }, names });
  }

  #recorded(): string[] {
    // Without our own tool, a server's could answer to its name.
    if (this.#options.agent.discover === false) return [];
    const results = succeededCalls(this.#options.messages, ACTIVATE);
    return [...new Set(results.flatMap(({ result }) => (parseJson(result) as { activated: string[] }).activated))];
  }
}

function describeMiss(found: Exclude<Found, Known>): string {
  if (found.kind === 'ambiguous') return `names several; write one of ${found.names.join(', ')}`;
  return `is no tool, agent or skill that you can activate${found.nearest ? `; did you mean "${found.nearest}"?` : ''}`;
}
