import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { call, storeKey } from './api.ts';
import { useAction } from './hooks.ts';
import { Problem } from './parts.tsx';

export function SignIn(): VNode {
  const [typed, setTyped] = useState('');
  const action = useAction();
  async function signIn(): Promise<void> {
    const key = typed.trim();
    await call('me', { key });
    storeKey(key);
  }
  return (
    <main class="sign-in">
      <form class="card padded stack" onSubmit={action.on(signIn)}>
        <h1 class="brand">Percolate</h1>
        <label>
          <span>Key</span>
          <input
            type="password"
            required
            autocomplete="off"
            value={typed}
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
        </label>
        <Problem error={action.error} />
        <button type="submit" class="primary">
          Sign in
        </button>
        <p class="quiet">
          <code>p8 dev</code> prints a key when it starts. It is kept until you close this tab.
        </p>
      </form>
    </main>
  );
}
