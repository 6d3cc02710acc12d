import { inspect } from 'node:util';
import { expect, test, vi } from 'vitest';
import { wrap } from '../functions/handlers/wrap.ts';

test("a failed invocation gives Lambda, which logs it, none of a caller's data", async () => {
  const logged = vi.spyOn(console, 'error').mockImplementation(() => {});
  const fault = Object.assign(new Error('bad value "my diagnosis"'), { code: '23514', detail: 'Row (my diagnosis).' });
  const context = { awsRequestId: 'one', getRemainingTimeInMillis: () => 60_000 };
  const thrown = await wrap(() => Promise.reject(fault))({}, context as never).catch((error) => error);
  expect(thrown).toMatchObject({ message: expect.stringContaining('23514') });
  expect(logged).toHaveBeenCalledOnce();
  expect(inspect([thrown, logged.mock.calls])).not.toContain('diagnosis');
});
