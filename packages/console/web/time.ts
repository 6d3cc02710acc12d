const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

export function moment(time: string): string {
  return MOMENT.format(new Date(time));
}

/** Null is now. */
export function millisecondsAt(time: string | null): number {
  return time ? Date.parse(time) : Date.now();
}

export function elapsed(from: string | null, to: string | null): string {
  if (!from) return '';
  const seconds = Math.max(0, millisecondsAt(to) - millisecondsAt(from)) / 1000;
  if (seconds < 1) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)} min`;
  return seconds < 172_800 ? `${Math.round(seconds / 3600)} h` : `${Math.round(seconds / 86_400)} days`;
}
