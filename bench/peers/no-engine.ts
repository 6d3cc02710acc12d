// The fan-out's calls alone, as many at once as the engines make, with nothing stored. It shows how much is left to win.
import { host } from '../contest/host.ts';
import { CALLS_AT_ONCE, FAN_OUT, range } from '../contest/jobs.ts';
import { post } from './effects.ts';

host(async ({ serviceUrl }) => {
  async function fanOut(): Promise<number> {
    let started = 0;
    const lane = async (): Promise<void> => {
      while (started < FAN_OUT) await post(serviceUrl, started++);
    };
    await Promise.all(range(CALLS_AT_ONCE).map(lane));
    return started;
  }
  return { jobs: { 'http-fan-out': fanOut } };
});
