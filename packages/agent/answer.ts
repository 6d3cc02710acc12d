import { argumentsOf, type Message, type Reply, type ToolCall, type ToolOffer } from '../models/chat.ts';
import { describeIssue, messageOf, Refusal } from '../values/errors.ts';
import { type Json, type JsonObject, readJson } from '../values/json.ts';
import { validatorFor } from '../values/json-schema.ts';
import type { Turn, Verdict } from './loop.ts';
import { failedCall } from './toolbox.ts';

/**
 * A structured answer is asked for as a tool call. Every API takes any JSON Schema there, beside other tools, while
 * their modes for structured output each take a different part of it.
 */
export const ANSWER_TOOL = 'final_answer';
const REPAIRS = 2;
const CODE_FENCE = /^```(?:json)?\s|\s```$/g;

export interface AnswerRules {
  /** The answer's own tool, when it is an object. */
  offers: ToolOffer[];
  /** To add to the prompt. */
  instructions: string[];
  judge: Turn['judge'];
}

/** The answer has to fit every schema. It is an object when the first says so, and otherwise the reply's text. */
export async function answerRules(schemas: JsonObject[]): Promise<AnswerRules> {
  const validators = await Promise.all(schemas.map(validatorFor));
  const shape = schemas[0]?.type === 'object' || schemas[0]?.properties ? schemas[0] : undefined;

  function check(output: Json): Json {
    const issues = validators.flatMap((validate) => validate(output));
    if (issues.length) throw new Refusal('invalid', issues.map(describeIssue).join('; '));
    return output;
  }

  function judge(reply: Reply, earlier: Message[]): Verdict {
    if (reply.stop !== 'end') return judgeUnfinished(reply);
    const answers = reply.calls.filter(({ name }) => shape && name === ANSWER_TOOL);
    const [call] = answers;
    if (reply.calls.length > (call ? 1 : 0)) {
      const feedback = answers.map((early) => failedCall(early, 'Call this alone, once you have the other results.'));
      return { outcome: 'go_on', feedback };
    }
    try {
      if (call) return { outcome: 'answer', output: check(argumentsOf(call)), feedback: [accepted(call)] };
      const text = pausedText(earlier) + reply.text;
      // Smaller models often write the object out instead of calling the tool.
      const output = shape ? readJson(text.trim().replace(CODE_FENCE, ''), 'the reply') : text;
      return { outcome: 'answer', output: check(output), feedback: [] };
    } catch (error) {
      const text = `The answer was not accepted: ${messageOf(error)}. ${shape ? `Call ${ANSWER_TOOL}` : 'Answer'} again.`;
      const feedback = [{ ...(call ? failedCall(call, text) : { role: 'user' as const, text }), repair: true }];
      if (earlier.filter((message) => 'repair' in message).length < REPAIRS) return { outcome: 'go_on', feedback };
      const reason = `the answer does not fit its schema after ${REPAIRS} repairs: ${messageOf(error)}`;
      return { outcome: 'fail', reason, feedback: call ? feedback : [] };
    }
  }

  if (!shape) return { offers: [], instructions: [], judge };
  return {
    offers: [{ name: ANSWER_TOOL, description: 'Gives your answer, and ends the turn.', parameters: shape }],
    instructions: [`When you have your answer, give it by calling ${ANSWER_TOOL}.`],
    judge,
  };
}

function judgeUnfinished({ stop, text, calls }: Reply): Verdict {
  if (stop === 'pause') return { outcome: 'go_on', feedback: [] };
  if (stop === 'refusal') return { outcome: 'fail', reason: `the model refused${text && `: ${text}`}`, feedback: [] };
  if (!calls.length) {
    return { outcome: 'fail', reason: "the reply was cut off at the model's limit (max_tokens)", feedback: [] };
  }
  // Arguments that were cut off may still parse, when nothing of them was written.
  const feedback = calls.map((call) => failedCall(call, 'Not run: your reply was cut off at the token limit.'));
  return { outcome: 'go_on', feedback };
}

function accepted(call: ToolCall): Message {
  return { role: 'tool', call_id: call.id, text: 'Accepted.', is_error: false };
}

/** The start of an answer that the model paused in. */
function pausedText(earlier: Message[]): string {
  const start = earlier.findLastIndex(({ role }) => role !== 'assistant') + 1;
  return earlier.slice(start).reduce((text, paused) => text + paused.text, '');
}
