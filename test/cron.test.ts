import { expect, test } from 'vitest';
import { Timetable } from '../packages/definitions/cron.ts';

const NEW_YORK = 'America/New_York';

test.each([
  ['*/15 * * * *', NEW_YORK, '2030-11-03T04:00Z', 25 * 4],
  ['*/15 * * * *', NEW_YORK, '2030-03-10T05:00Z', 25 * 4],
  ['20,40 1 * * *', NEW_YORK, '2030-11-03T04:00Z', 2],
  ['20,40 2 * * *', NEW_YORK, '2030-03-10T05:00Z', 1],
  ['30 1 * * *', 'Europe/Dublin', '2030-10-26T23:00Z', 1],
  ['15 2 * * *', 'Australia/Lord_Howe', '2030-10-05T13:30Z', 1],
])('%s in %s, for 25 hours from %s, is due %i times whichever way it is read', (cron, timezone, from, count) => {
  const timetable = new Timetable({ cron, timezone });
  const end = Date.parse(from) + 25 * 3_600_000;
  const times = [];
  for (let due = timetable.firstFrom(Date.parse(from)); due < end; due = timetable.firstFrom(due + 1)) times.push(due);
  expect(times).toHaveLength(count);
  expect(timetable.latestUntil(end - 1, count).reverse()).toEqual(times);
  for (const due of times)
    expect([timetable.latestUntil(due, 1), timetable.latestUntil(due + 840_000, 1)]).toEqual([[due], [due]]);
});
