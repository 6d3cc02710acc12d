// What the Postgres server as a whole has spent, so nothing else should be using it.
import { existsSync, readFileSync } from 'node:fs';
import type { AdminConnection } from '../../packages/database/database.ts';

const MILLISECONDS_A_TICK = 10;

/** The fields of proc_pid_stat(5) from the third on, if this is a Postgres process on this machine. */
function statusOf(pid: unknown): number[] | undefined {
  const path = `/proc/${pid}/stat`;
  return (existsSync(path) ? readFileSync(path, 'utf8') : '').split('(postgres) ')[1]?.split(' ').map(Number);
}

/** CPU time is NaN unless the server runs on this machine, under Linux. */
export async function postgresUsage(admin: AdminConnection): Promise<{ cpuMs: number; walBytes: number }> {
  const rows = await admin.query(`select pid, pg_current_wal_lsn() - '0/0' as wal from pg_stat_activity`);
  const processes = rows.map(({ pid }) => statusOf(pid)).filter((status) => status !== undefined);
  // The postmaster's figures include those of backends that have ended.
  const postmaster = statusOf(processes[0]?.[1]);
  const ticks = [...processes, postmaster ?? []].flatMap((status) => status.slice(11, 15)).reduce((a, b) => a + b, 0);
  return { cpuMs: postmaster ? ticks * MILLISECONDS_A_TICK : Number.NaN, walBytes: Number(rows[0]?.wal) };
}
