import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { shorten } from '../../../values/text.ts';
import { path, withQuery } from '../api.ts';
import { Choice } from '../fields.tsx';
import { useList } from '../hooks.ts';
import { Status } from '../parts.tsx';
import { type Place, setQuery } from '../place.ts';
import type { Listed, RunSummary } from '../shapes.ts';
import { Paged, Table } from '../tables.tsx';
import { elapsed, moment } from '../time.ts';
import { RunPage } from './run.tsx';
import { StartRun } from './start.tsx';

const STATUSES = ['running', 'waiting', 'succeeded', 'failed', 'cancelled'];

export function RunsPage({ segments: [id], query }: Place): VNode {
  return id ? <RunPage key={id} id={id} stepId={query.step} /> : <RunList query={query} />;
}

function RunList({ query: { workflow, status, kind } }: Pick<Place, 'query'>): VNode {
  const [starting, setStarting] = useState(false);
  const definitions = useList<Listed>('definitions').value ?? [];
  const named = (wanted: string): string[] =>
    definitions.filter((each) => each.kind === wanted).map(({ name }) => name);
  const route = withQuery('runs', { workflow, status, kind });
  return (
    <>
      <div class="row spread">
        <h1>Runs</h1>
        <button
          type="button"
          class={starting ? undefined : 'primary'}
          aria-expanded={starting}
          onClick={() => setStarting(!starting)}
        >
          {starting ? 'Close' : 'Start a run'}
        </button>
      </div>
      {starting && <StartRun workflows={named('workflow')} suggested={workflow} />}
      <div class="row">
        <Choice
          label="Name"
          none="Any"
          value={workflow}
          options={[...new Set([...named('workflow'), ...named('agent')])]}
          onChoose={(workflow) => setQuery({ workflow })}
        />
        <Choice
          label="Status"
          none="Any"
          value={status}
          options={STATUSES}
          onChoose={(status) => setQuery({ status })}
        />
        <Choice
          label="Kind"
          none="Workflows and agents"
          value={kind}
          options={['workflow', 'agent', 'builtin']}
          onChoose={(kind) => setQuery({ kind })}
        />
      </div>
      <Paged<RunSummary> key={route} route={route} live>
        {(runs) =>
          runs.length === 0 ? (
            <p class="empty">{route === 'runs' ? 'No runs yet.' : 'No run matches.'}</p>
          ) : (
            <Table columns={['Run', 'Status', 'Started', 'Took', 'Error']}>
              {runs.map((run) => (
                <tr key={run.id}>
                  <td class="word">
                    <a href={path`#/runs/${run.id}`}>{run.workflow}</a>{' '}
                    <span class="quiet">{run.kind === 'workflow' ? `v${run.version}` : run.kind}</span>
                  </td>
                  <td>
                    <Status is={run.status} />
                  </td>
                  <td class="word quiet">{moment(run.created_at)}</td>
                  <td class="number quiet">{elapsed(run.created_at, run.finished_at)}</td>
                  <td class="prose quiet">{shorten(run.error ?? '', 90)}</td>
                </tr>
              ))}
            </Table>
          )
        }
      </Paged>
    </>
  );
}
