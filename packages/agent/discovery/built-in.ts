import type { Message, ToolCall } from '../../models/chat.ts';
import { describeIssue, Failure } from '../../values/errors.ts';
import type { Json, JsonObject } from '../../values/json.ts';
import { validatorFor } from '../../values/json-schema.ts';
import type { AgentTool, CallPlace } from '../toolbox.ts';

export const ACTIVATE = 'activate_functions_by_name';

interface BuiltIn<Args> {
  name: string;
  description: string;
  /** The schema of each argument. All are required. */
  takes: Record<keyof Args, JsonObject>;
  run(args: Args, call: CallPlace): Promise<Json>;
}

/** A tool of our own, which runs only with arguments that fit. */
export function builtIn<Args>({ name, description, takes, run }: BuiltIn<Args>): AgentTool {
  const parameters = { type: 'object', properties: takes, required: Object.keys(takes), additionalProperties: false };
  return {
    name,
    description,
    parameters,
    async run(args, call) {
      await requireFit(args, parameters, `the arguments of ${name} are not valid`);
      return run(args as Args, call);
    },
  };
}

export async function requireFit(value: Json, schema: JsonObject, fault: string): Promise<void> {
  const issues = (await validatorFor(schema))(value);
  if (issues.length > 0) throw new Failure(`${fault}: ${issues.map(describeIssue).join('; ')}`);
}

/** The calls of this tool that succeeded, with their results, in the order of those. */
export function succeededCalls(messages: Message[], name: string): { call: ToolCall; result: string }[] {
  // Some models use the same ids in every reply.
  let calls: ToolCall[] = [];
  return messages.flatMap((message) => {
    if (message.role === 'assistant') calls = message.calls;
    if (message.role !== 'tool' || message.is_error) return [];
    const call = calls.find(({ id }) => id === message.call_id);
    return call?.name === name ? [{ call, result: message.text }] : [];
  });
}
