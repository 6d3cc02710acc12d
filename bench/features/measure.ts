// Each feature, through each way in that has it, at a tenth of a usual size and at ten times.
import { startScriptedModel } from '../../examples/scripted-model.ts';
import { messageOf } from '../../packages/values/errors.ts';
import { definitions, shareEffectsTable } from '../contest/definitions.ts';
import { startChild } from '../support/child.ts';
import { expectCount, median, milliseconds } from '../support/measure.ts';
import { options } from '../support/options.ts';
import { printTable, type Row } from '../support/report.ts';
import { startCountingService } from '../support/service.ts';
import { agentFeatures } from './agents.ts';
import { DIMENSIONS, dataFeatures, vectorOf } from './data.ts';
import { type Feature, WAYS, type Way } from './feature.ts';
import { flowFeatures } from './flow.ts';
import { mcpFeatures } from './mcp.ts';
import { obedientDefinitions } from './orders.ts';
import { recoveryFeatures } from './recovery.ts';
import { runFeatures } from './runs.ts';
import { streamFeatures } from './streams.ts';
import { openWorld, type World } from './world.ts';

const SCALES = options.quick ? [0.1] : [0.1, 10];

async function measure(feature: Feature, world: World, size: number): Promise<Row> {
  const row: Row = { Feature: feature.name, Size: `${size} ${feature.unit}` };
  const ready = await feature.setUp(world, size);
  for (const [way, heading] of Object.entries(WAYS) as [Way, string][]) {
    const times: number[] = [];
    // A command starts a process each time, so there is little to warm.
    for (let round = 0; round < (way === 'cli' ? 1 : options.rounds); round++) {
      const { expected, check, [way]: perform } = await ready();
      if (!perform) break;
      times.push(await milliseconds(async () => expectCount(heading, await perform(), expected)));
      await check?.();
    }
    row[`${heading}, ms`] = median(times);
  }
  return row;
}

export async function features(): Promise<void> {
  const service = await startCountingService();
  const obedient = await startChild(new URL('model-process.ts', import.meta.url));
  const embedder = await startScriptedModel(
    () => ({}),
    async (texts) => texts.map(vectorOf),
  );
  const model = { kind: 'model', name: 'vectors', api: 'openai-embeddings', model: 'm', dimensions: DIMENSIONS };
  const documents = [
    ...definitions(service.url),
    { ...model, base_url: embedder.url },
    ...obedientDefinitions(await obedient.ask('url')),
  ];
  // Each group has a server of its own, so that the thousands of definitions that one leaves are not in another's sizes.
  const groups = [
    [...runFeatures(service.url), ...dataFeatures],
    [...flowFeatures, ...recoveryFeatures, ...agentFeatures(service), ...streamFeatures],
    mcpFeatures,
  ];
  const rows = new Map(groups.flat().map((feature) => [feature, [] as Row[]]));
  const failures: string[] = [];

  async function measureGroup(group: Feature[], scale: number): Promise<void> {
    const world = await openWorld();
    try {
      await shareEffectsTable(world.server);
      await world.server.apply(documents);
      for (const feature of group) {
        const size = Math.round(feature.usual * scale);
        await measure(feature, world, size).then(
          (row) => rows.get(feature)?.push(row),
          (error) => failures.push(`${feature.name}, ${size}: ${messageOf(error)}`),
        );
      }
    } finally {
      await world.close();
    }
  }

  try {
    for (const scale of SCALES) for (const group of groups) await measureGroup(group, scale);
  } finally {
    await Promise.all([service.close(), obedient.close(), embedder.close()]);
  }
  console.log("The CLI's times include starting Node and loading its TypeScript sources.\n");
  printTable([...rows.values()].flat());
  if (failures.length > 0) throw new Error(failures.join('; '));
}
