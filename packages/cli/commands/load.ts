import { check } from '../../api/input.ts';
import { Conventions } from '../../records/conventions.ts';
import type { Entity } from '../../records/entity.ts';
import { type Reading, readRecords } from '../../records/read.ts';
import { EXIT } from '../exit.ts';
import { DuplicateCounter } from '../loading/duplicates.ts';
import { showProgress } from '../loading/progress.ts';
import { Sender } from '../loading/sender.ts';
import { openSource, type Source } from '../loading/source.ts';
import { callApi, findServer } from '../remote.ts';
import { type Format, report, warn } from '../terminal.ts';

export async function load(name: string, file: string, options: Format & Conventions): Promise<void> {
  const conventions = check(Conventions, options);
  const source = openSource(file);
  const server = findServer();
  const entity = await callApi<Entity>(server, 'GET', ['entities', name]);
  const reading: Reading = { ...conventions, entity, type: source.extension, notes: new Set() };

  const { saved, duplicates } = await save(source, reading, new Sender(server, entity.name));
  const notes = [...reading.notes];
  const lines = [`Saved ${saved} ${name} ${saved === 1 ? 'record' : 'records'}.`, ...notes];
  if (duplicates > 0)
    lines.push(`${duplicates} more gave way to a later record with the same ${entity.key.join(' and ')}.`);
  report(
    options,
    { saved, duplicates: duplicates || undefined, notes: notes.length > 0 ? notes : undefined },
    lines.join('\n'),
  );
}

async function save(source: Source, reading: Reading, sender: Sender): Promise<{ saved: number; duplicates: number }> {
  const counter = new DuplicateCounter(reading.entity);
  let checking = source.size !== undefined;
  let checked = 0;
  const hideProgress = showProgress(source, () => (checking ? `${checked} checked` : `${sender.sent} saved`));
  const tidy = (): void => {
    hideProgress();
    counter.close();
    source.close();
  };
  process.once('SIGINT', () => {
    tidy();
    warn(`interrupted: ${sender.outcome(source.name)}`);
    process.exit(EXIT.interrupted);
  });

  try {
    if (checking) for await (const _record of readRecords(source.read(), reading)) checked++;
    checking = false;
    for await (const read of readRecords(source.read(), reading)) {
      counter.add(read.record);
      await sender.add(read);
    }
    await sender.flush();
    const duplicates = counter.count();
    return { saved: sender.sent - duplicates, duplicates };
  } catch (error) {
    if (error instanceof Error) error.message = `${sender.outcome(source.name)}\n${error.message}`;
    throw error;
  } finally {
    tidy();
  }
}
