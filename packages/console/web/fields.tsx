import type { VNode } from 'preact';

interface ChoiceProps {
  label: string;
  value?: string;
  options: string[];
  /** The name of choosing nothing. */
  none?: string;
  onChoose(value: string): void;
}

export function Choice({ label, value = '', options, none, onChoose }: ChoiceProps): VNode {
  return (
    <label>
      <span>{label}</span>
      <select value={value} onChange={(event) => onChoose(event.currentTarget.value)}>
        {none && <option value="">{none}</option>}
        {options.map((option) => (
          <option key={option} value={option}>
            {option}
          </option>
        ))}
      </select>
    </label>
  );
}

interface EditorProps {
  label: string;
  value: string;
  rows: number;
  /** Enter sends the form, as in a chat. Otherwise Ctrl or ⌘ with Enter does. */
  prose?: boolean;
  onEdit(value: string): void;
}

export function Editor({ label, value, rows, prose, onEdit }: EditorProps): VNode {
  return (
    <label class="grows">
      <span>{label}</span>
      <textarea
        class={prose ? undefined : 'code'}
        spellcheck={prose ?? false}
        rows={rows}
        value={value}
        onInput={(event) => onEdit(event.currentTarget.value)}
        onKeyDown={(event) => {
          const sends = prose ? !event.shiftKey : event.ctrlKey || event.metaKey;
          if (event.key !== 'Enter' || event.isComposing || !sends) return;
          event.preventDefault();
          event.currentTarget.form?.requestSubmit();
        }}
      />
    </label>
  );
}
