import type { VNode } from 'preact';
import { path, withQuery } from './api.ts';
import { Choice } from './fields.tsx';
import { useList, useReply } from './hooks.ts';
import { Shown, Value } from './parts.tsx';
import { type Place, setQuery } from './place.ts';
import type { Definition, Listed, Page } from './shapes.ts';
import { Rows, Table } from './tables.tsx';
import { moment } from './time.ts';

const COUNTS = ['model_calls', 'input_tokens', 'cached_input_tokens', 'output_tokens'] as const;
type Usage = { agent: string; model: string } & Record<(typeof COUNTS)[number], number>;

export function DefinitionsPage({ segments: [kind, name], query }: Place): VNode {
  const definitions = useList<Listed>('definitions');
  const filter = query.filter?.toLowerCase() ?? '';
  const shown = definitions.value?.filter((each) => `${each.kind} ${each.name}`.toLowerCase().includes(filter)) ?? [];
  if (kind && name) return <DefinitionView kind={kind} name={name} query={query} />;
  return (
    <>
      <div class="row spread">
        <h1>Definitions</h1>
        <input
          type="search"
          aria-label="Filter"
          placeholder="Filter by kind or name"
          defaultValue={query.filter}
          onInput={(event) => setQuery({ filter: event.currentTarget.value })}
        />
      </div>
      <div class="halves">
        <Shown loaded={definitions}>
          {() =>
            shown.length === 0 ? (
              <p class="empty">
                No definitions. <code>p8 apply FILE</code> adds them.
              </p>
            ) : (
              <Table columns={['Name', 'Kind', 'Version']}>
                {shown.map(({ kind, name, version, owner }) => (
                  <tr key={[kind, name, owner].join()}>
                    <td>
                      <a href={withQuery(path`#/definitions/${kind}/${name}`, { owner })}>{name}</a>
                    </td>
                    <td class="quiet">{kind.replace('_', ' ')}</td>
                    <td>{version}</td>
                  </tr>
                ))}
              </Table>
            )
          }
        </Shown>
        <Tokens since={query.since} keep={() => true} />
      </div>
    </>
  );
}

function DefinitionView({ kind, name, query }: { kind: string; name: string; query: Place['query'] }): VNode {
  const { version, owner, since } = query;
  const definition = useReply<Definition>(withQuery(path`definitions/${kind}/${name}`, { version, owner }));
  const latest = useReply<Definition>(withQuery(path`definitions/${kind}/${name}`, { owner })).value;
  const settings = definition.value?.document;
  // Usage names a model as its provider does.
  const model = `${settings?.api}:${settings?.model}`;
  const versions = latest?.versions ?? [];
  const chosen = versions.find((each) => `${each.version}` === version) ?? versions[0];
  return (
    <>
      <div class="row spread">
        <div>
          <h1>{name}</h1>
          <p class="quiet">
            {kind.replace('_', ' ')}
            {chosen && ` · applied ${moment(chosen.created_at)}`}
          </p>
        </div>
        <div class="row">
          {chosen && (
            <Choice
              label="Version"
              value={`${chosen.version}`}
              options={versions.map((each) => `${each.version}`)}
              onChoose={(version) => setQuery({ version })}
            />
          )}
          {kind === 'agent' && (
            <a class="button" href={path`#/chat/${name}`}>
              Chat
            </a>
          )}
          {(kind === 'agent' || kind === 'workflow') && (
            <a class="button" href={path`#/runs?workflow=${name}`}>
              Runs
            </a>
          )}
        </div>
      </div>
      {(kind === 'agent' || (kind === 'model' && settings)) && (
        <Tokens since={since} keep={(usage) => (kind === 'agent' ? usage.agent === name : usage.model === model)} />
      )}
      <Shown loaded={definition}>
        {({ document, tools, firings }) => (
          <>
            {document ? (
              <div class="document">
                <Value label="Document" of={document} />
              </div>
            ) : (
              <p class="empty">Only operators are shown this document.</p>
            )}
            {Object.entries({ Tools: tools, Firings: firings }).map(
              ([title, rows]) =>
                rows?.[0] && (
                  <section key={title} class="stack">
                    <h2>{title}</h2>
                    <Rows rows={rows} />
                  </section>
                ),
            )}
          </>
        )}
      </Shown>
    </>
  );
}

function Tokens({ since, keep }: { since?: string; keep(usage: Usage): boolean }): VNode {
  const usage = useReply<Page<Usage>>(withQuery('usage', { since }));
  return (
    <section class="stack">
      <div class="row spread">
        <h2>Token usage</h2>
        <label class="inline">
          <span>Since (UTC)</span>
          <input
            type="date"
            defaultValue={since}
            onChange={(event) => setQuery({ since: event.currentTarget.value })}
          />
        </label>
      </div>
      <Shown loaded={usage}>
        {({ items }) =>
          !items.some(keep) ? (
            <p class="empty">No tokens were used.</p>
          ) : (
            <Table columns={['Agent', 'Model', 'Calls', 'Input', 'Cached', 'Output']}>
              {items.filter(keep).map((row) => (
                <tr key={`${row.agent} ${row.model}`}>
                  <td>{row.agent}</td>
                  <td class="word">{row.model}</td>
                  {COUNTS.map((count) => (
                    <td key={count} class="number">
                      {row[count].toLocaleString()}
                    </td>
                  ))}
                </tr>
              ))}
            </Table>
          )
        }
      </Shown>
    </section>
  );
}
