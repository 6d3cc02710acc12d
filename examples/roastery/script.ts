// What the scripted model does in place of thinking: it calls the stock tool, and words its answer from the result.
import type { ScriptedReply, ScriptedRequest } from '../scripted-model.ts';
import type { Stock } from './shop.ts';

export function roasteryScript({ messages }: ScriptedRequest): ScriptedReply {
  const question = messages.findLast(({ role }) => role === 'user')?.text ?? '';
  const sku = /\b[A-Z]+-\d{3,4}\b/.exec(question.replace(/^Ticket: .*/, ''))?.[0];
  if (!sku) return { text: '(Scripted model) I can only look up a coffee by its code, such as KENYA-250.' };

  const last = messages.at(-1);
  if (last?.role !== 'tool') return { calls: [{ name: 'shop__getStock', arguments: { sku } }] };
  const stock = last.result as Stock;
  if (!stock.coffee) return { text: `(Scripted model) The shop said: ${last.text}` };

  const field = (label: string): string | undefined => new RegExp(`^${label}: (.*)`, 'm').exec(question)?.[1];
  const ticket = field('Ticket');
  if (!ticket)
    return { text: `(Scripted model) ${stock.coffee}: ${stock.bags} in stock, next roasted on ${stock.next_roast}.` };

  const enough = stock.bags >= Number(field('Bags'));
  const remedy = enough
    ? `We have ${stock.bags} bags of ${stock.coffee} in stock, so a replacement leaves today.`
    : `We are short of ${stock.coffee} until ${stock.next_roast}, so we will refund your order.`;
  const reply = `Sorry about that, ${field('Customer')}. ${remedy}`;
  return { answer: { name: ticket, action: enough ? 'replace' : 'refund', reply } };
}
