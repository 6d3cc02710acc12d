// Each feature, through each way in that has it, at a tenth of a usual size and at ten times.
import { startScriptedModel } from '../../examples/scripted-model.ts';
import { messageOf } from '../../packages/values/errors.ts';
import { definitions, shareEffectsTable } from '../contest/definitions.ts';
import { expectCount, median, milliseconds } from '../support/measure.ts';
import { options } from '../support/options.ts';
import { printTable, type Row } from '../support/report.ts';
import { startCountingService } from '../support/service.ts';
import { DIMENSIONS, dataFeatures, vectorOf } from './data.ts';
import { type Feature, WAYS, type Way } from './feature.ts';
import { runFeatures } from './runs.ts';
import { openWorld, type World } from './world.ts';

const SCALES = options.quick ? [0.1] : [0.1, 10];

async function measure(feature: Feature, world: World, size: number): Promise<Row> {
  const row: Row = { Feature: feature.name, Size: `${size} ${feature.unit}` };
  const ready = await feature.setUp(world, size);
  for (const [way, heading] of Object.entries(WAYS) as [Way, string][]) {
    const times: number[] = [];
    // A command starts a process each time, so there is little to warm.
    for (let round = 0; round < (way === 'cli' ? 1 : options.rounds); round++) {
      const { expected, [way]: perform } = await ready();
      if (!perform) break;
      times.push(await milliseconds(async () => expectCount(heading, await perform(), expected)));
    }
    row[`${heading}, ms`] = median(times);
  }
  return row;
}

export async function features(): Promise<void> {
  const service = await startCountingService();
  const embedder = await startScriptedModel(
    () => ({}),
    async (texts) => texts.map(vectorOf),
  );
  const model = { kind: 'model', name: 'vectors', api: 'openai-embeddings', model: 'm', dimensions: DIMENSIONS };
  const rows = new Map([...runFeatures(service.url), ...dataFeatures].map((feature) => [feature, [] as Row[]]));
  const failures: string[] = [];
  try {
    for (const scale of SCALES) {
      const world = await openWorld();
      try {
        await shareEffectsTable(world.server);
        await world.server.apply([...definitions(service.url), { ...model, base_url: embedder.url }]);
        for (const [feature, sizes] of rows) {
          const size = Math.round(feature.usual * scale);
          await measure(feature, world, size).then(
            (row) => sizes.push(row),
            (error) => failures.push(`${feature.name}, ${size}: ${messageOf(error)}`),
          );
        }
      } finally {
        await world.close();
      }
    }
  } finally {
    await Promise.all([service.close(), embedder.close()]);
  }
  console.log("The CLI's times include starting Node and loading its TypeScript sources.\n");
  printTable([...rows.values()].flat());
  if (failures.length > 0) throw new Error(failures.join('; '));
}
