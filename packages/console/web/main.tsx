import './styles/base.css';
import './styles/layout.css';
import './styles/drawings.css';
import { render, type VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { storedKey, storeKey } from './api.ts';
import { ApprovalsPage } from './approvals.tsx';
import { ChatPage } from './chat/page.tsx';
import { DefinitionsPage } from './definitions.tsx';
import { useReply } from './hooks.ts';
import { currentPlace, type Place } from './place.ts';
import { QueryPage } from './query/page.tsx';
import { RunsPage } from './runs/list.tsx';
import type { Caller } from './shapes.ts';
import { SignIn } from './sign-in.tsx';

const PAGES = [
  { name: 'runs', title: 'Runs', Page: RunsPage },
  { name: 'approvals', title: 'Approvals', Page: ApprovalsPage },
  { name: 'chat', title: 'Chat', Page: ChatPage },
  { name: 'query', title: 'P8QL', Page: QueryPage },
  { name: 'definitions', title: 'Definitions', Page: DefinitionsPage },
] as const;

function Console({ segments: [name, ...segments], query }: Place): VNode {
  const page = PAGES.find((each) => each.name === name) ?? PAGES[0];
  const caller = useReply<Caller>('me').value;
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = `${page.title} · Percolate`;
    // The link that led here may be gone, and the keyboard's place with it.
    if (!main.current?.contains(document.activeElement)) main.current?.focus({ preventScroll: true });
  }, [page, segments.join('/')]);
  return (
    <>
      <header class="top">
        <span class="brand">Percolate</span>
        <nav aria-label="Pages">
          {PAGES.map((each) => (
            <a key={each.name} href={`#/${each.name}`} aria-current={each === page && 'page'}>
              {each.title}
            </a>
          ))}
        </nav>
        <span class="quiet caller">{caller && `${caller.name} · ${caller.tenant}`}</span>
        <button type="button" onClick={() => storeKey(null)}>
          Sign out
        </button>
      </header>
      <main ref={main} tabIndex={-1} class="stack">
        <page.Page segments={segments} query={query} />
      </main>
    </>
  );
}

function show(): void {
  const linked = new URLSearchParams(location.hash.slice(1)).get('key');
  if (linked) {
    history.replaceState(null, '', '#/runs');
    storeKey(linked);
  }
  const key = storedKey();
  render(key ? <Console key={key} {...currentPlace()} /> : <SignIn />, document.body);
}

addEventListener('hashchange', show);
addEventListener('keychange', show);
show();
