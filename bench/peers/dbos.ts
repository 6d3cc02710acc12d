import { DBOS } from '@dbos-inc/dbos-sdk';
import { CONNECTIONS } from '../contest/jobs.ts';

export function chain(name: string, length: number, step: (n: number) => Promise<unknown>): () => Promise<void> {
  const steps = async (): Promise<void> => {
    for (let n = 0; n < length; n++) await step(n);
  };
  const workflow = DBOS.registerWorkflow(steps, { name });
  return () => workflow();
}

export async function launch(systemDatabaseUrl: string): Promise<void> {
  const quiet = { enableOTLP: false, tracingEnabled: false, runAdminServer: false, logLevel: 'error' };
  DBOS.setConfig({ name: 'bench', systemDatabaseUrl, systemDatabasePoolSize: CONNECTIONS, ...quiet });
  await DBOS.launch();
}
