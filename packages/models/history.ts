// Turns recorded messages, which any model may have written, into a history that this one's API accepts.
import { createHash } from 'node:crypto';
import type { Message, ToolCall } from './chat.ts';

/** Anthropic allows these characters, and Chat Completions this length. */
const PORTABLE_ID = /^[\w-]{1,40}$/;

/** `author` is the model that is about to be asked, as a reply names it. */
export function historyFor(author: string, messages: Message[]): Message[] {
  const used = new Set<string>();
  const sentAs = new Map<string, string>();

  function resendable(call: ToolCall, own: boolean): ToolCall {
    let { id } = call;
    // A hash, so that each request spells it alike and the prefix can be cached.
    while (!own && (used.has(id) || !PORTABLE_ID.test(id))) {
      id = `call_${createHash('sha256').update(id).digest('hex').slice(0, 24)}`;
    }
    used.add(id);
    sentAs.set(call.id, id);
    // A model may make up a tool name that its own API refuses.
    return { ...call, id, name: call.name.replace(/[^\w-]/g, '_').slice(0, 64) || '_' };
  }

  return inCallOrder(messages)
    .filter(saysSomething)
    .map((message) => {
      if (message.role === 'user') return message;
      if (message.role === 'tool') return { ...message, call_id: sentAs.get(message.call_id) ?? message.call_id };
      const own = message.model === author;
      const calls = message.calls.map((call) => resendable(call, own));
      return { ...message, calls, opaque: own ? message.opaque : undefined };
    });
}

/** Results are recorded as they come, but some compatible servers pair them with calls by order, not by id. */
function inCallOrder(messages: Message[]): Message[] {
  let calls: ToolCall[] = [];
  let start = 0;
  const ranked = messages.map((message, index) => {
    if (message.role === 'assistant') [calls, start] = [message.calls, index + 1];
    const rank = message.role === 'tool' ? start + calls.findIndex(({ id }) => id === message.call_id) : index;
    return { message, rank };
  });
  return ranked.sort((a, b) => a.rank - b.rank).map(({ message }) => message);
}

/** A model may reply with nothing, and its API then refuses that same reply as history. */
function saysSomething(message: Message): boolean {
  return message.role !== 'assistant' || message.text.trim() !== '' || message.calls.length > 0;
}
